package plot

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func show(value float64) string { return fmt.Sprint(value) }

func TestAxesHoldTheirValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.OneOf(rapid.Just(0.0), rapid.Float64Range(1e-7, 1e7)), 1, 6).Draw(t, "values")
		axis := Fit("", values, show)
		if len(axis.Ticks) < 2 || len(axis.Ticks) > 7 {
			t.Fatalf("ticks %v", axis.Ticks)
		}
		for _, value := range values {
			if share := axis.share(value); !(share > -1e-9 && share < 1+1e-9) {
				t.Fatalf("%v is outside %v", value, axis.Ticks)
			}
		}
	})
}

func TestLabelsOfOneSpotDoNotCollide(t *testing.T) {
	const text = "a name of twenty-eight chars"
	axis := Axis{Ticks: []float64{0, 1}, Format: show}
	for _, spot := range []Point{{0, 0}, {0.5, 0.5}, {1, 1}} {
		p := New(axis, axis)
		p.Mark("", "", spot, 5)
		ticks := len(p.Texts)
		for range 6 {
			if !p.Label("", text, spot) {
				t.Fatalf("no room at %v", spot)
			}
		}
		taken := []box{{x: p.Dots[0].X - 5, y: p.Dots[0].Y - 5, width: 10, height: 10}}
		for _, label := range p.Texts[ticks:] {
			b := box{x: label.X, y: label.Y - 10, width: charWidth * float64(len(text)), height: 12}
			for _, other := range taken {
				if b.overlaps(other) || b.x+b.width > Width {
					t.Errorf("at %v, %v covers %v or leaves the chart", spot, b, other)
				}
			}
			taken = append(taken, b)
		}
	}
}
