package report

import (
	"fmt"
	"slices"

	"gavel/bench/internal/plot"
	"gavel/internal/plain"
)

// thresholdChart is a figure of a cascade against its threshold.
type thresholdChart struct {
	chart
	y      plot.Axis
	points []plot.Point
	// alone is the figure of the fallback by itself.
	alone    float64
	fromZero bool
	// chosen is the threshold of which the finding speaks, if any.
	chosen *plot.Point
}

// draw takes the legend's entries for the cascade, and for the fallback alone.
func (c thresholdChart) draw(cascade, fallback legendEntry) chart {
	low, high := c.alone, c.alone
	for _, point := range c.points {
		low, high = min(low, point.Y), max(high, point.Y)
	}
	if c.fromZero || low == high {
		low = 0
	}
	c.y.Ticks = plot.LinearTicks(low, high)
	x := plot.Axis{Title: "fall back below this top probability", Ticks: plot.LinearTicks(0, 1), Format: tick}
	p := plot.New(x, c.y)
	p.Curve("curve thin "+fallback.Class, plot.Point{Y: c.alone}, plot.Point{X: 1, Y: c.alone})
	p.Curve("curve "+cascade.Class, c.points...)
	if at := c.chosen; at != nil {
		p.Mark(cascade.Class, fmt.Sprintf("%s below %s", c.y.Format(at.Y), tick(at.X)), *at, 4.5)
		p.Label(cascade.Class, "threshold "+tick(at.X), *at)
	}
	c.Canvas = &p.Canvas
	c.Legend = []legendEntry{cascade, fallback}
	return c.chart
}

// cascadeCharts draw accuracy and cost against the threshold. Without costs, the
// share that is sent on stands in.
func (v *panel) cascadeCharts(c *cascade) []chart {
	right := thresholdChart{
		Title: "Cascade: " + v.terms.accuracy + " against the threshold",
		y:     plot.Axis{Title: v.terms.accuracy, Format: plain.Percent}, alone: c.fallback.Accuracy.Share,
	}
	charts := []chart{v.drawCascade(c, right, func(p operatingPoint) float64 { return p.Accuracy.Share })}
	if c.Curve[0].Per1000 == nil {
		sent := thresholdChart{
			Title: "Cascade: requests sent on against the threshold",
			y:     plot.Axis{Title: "requests sent on", Format: plain.Percent}, alone: 1, fromZero: true,
		}
		return append(charts, v.drawCascade(c, sent, func(p operatingPoint) float64 { return p.Requests }))
	}
	price := thresholdChart{
		Title: "Cascade: cost against the threshold",
		y:     plot.Axis{Title: "cost per 1,000 attempts" + atUse(c.Curve[0].Per1000[0]), Format: dollarTick},
		alone: c.fallback.Cost.at(0).Attempts, fromZero: true,
	}
	return append(charts, v.drawCascade(c, price, func(p operatingPoint) float64 { return p.Per1000[0].Attempts }))
}

// drawCascade marks the threshold only if the finding stands by it.
func (v *panel) drawCascade(c *cascade, drawn thresholdChart, of func(operatingPoint) float64) chart {
	for _, point := range c.Curve {
		drawn.points = append(drawn.points, plot.Point{X: point.Threshold, Y: of(point)})
	}
	drawn.Caption = "Over all rows. No threshold is marked, as none was shown to hold."
	if c.Holds {
		chosen := plot.Point{X: *c.Threshold, Y: of(c.at(c.requests, *c.Threshold))}
		after := slices.IndexFunc(drawn.points, func(p plot.Point) bool { return p.X >= chosen.X })
		drawn.points = slices.Insert(drawn.points, after, chosen)
		drawn.chosen = &chosen
		drawn.Caption = "Over all rows. The finding is over the half that did not choose the threshold."
	}
	return drawn.draw(
		legendEntry{v.class(c.first), c.First + ", then " + c.Fallback},
		legendEntry{v.class(c.fallback), c.Fallback + " alone"})
}
