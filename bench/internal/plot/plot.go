// Package plot lays out small SVG charts that stay legible on a phone. It
// produces shapes; a template writes them, and escapes their text.
package plot

import (
	"fmt"
	"math"
	"strings"
)

// The size of a chart, and the edges of the area inside its axes.
const (
	Width, Height = 350.0, 280.0

	left, right, top, bottom = 54.0, 330.0, 24.0, 238.0
)

// Canvas is a drawing, in painting order. Classes name styles of the page.
type Canvas struct {
	Width, Height float64
	Paths         []Path
	Dots          []Dot
	Texts         []Text
}

// Path is a line or a filled shape.
type Path struct{ Class, D string }

// Dot is a marker with a tooltip.
type Dot struct {
	Class, Tip   string
	X, Y, Radius float64
}

// Text is one line. Anchor is "start", "middle" or "end".
type Text struct {
	Class, Anchor, Text string
	X, Y                float64
}

// Point is a pair of values, or of coordinates.
type Point struct{ X, Y float64 }

// Plot is a canvas with two axes.
type Plot struct {
	Canvas
	x, y Axis
	// marks are the boxes that labels must keep clear of.
	marks []box
}

// New draws the grid, the ticks and the titles.
func New(x, y Axis) *Plot {
	p := &Plot{Canvas: Canvas{Width: Width, Height: Height}, x: x, y: y}
	for _, tick := range x.Ticks {
		at := p.place(Point{tick, y.Ticks[0]})
		p.Line("grid", at, Point{at.X, top})
		p.Write("tick", "middle", x.Format(tick), at.X, bottom+16)
	}
	for _, tick := range y.Ticks {
		at := p.place(Point{x.Ticks[0], tick})
		p.Line("grid", at, Point{right, at.Y})
		p.Write("tick", "end", y.Format(tick), left-7, at.Y+4)
	}
	p.Write("axis", "middle", x.Title, (left+right)/2, Height-6)
	p.Write("axis", "start", y.Title, 2, 11)
	return p
}

func (p *Plot) place(values Point) Point {
	return Point{round(left + p.x.share(values.X)*(right-left)), round(bottom - p.y.share(values.Y)*(bottom-top))}
}

// Curve joins values with straight lines.
func (p *Plot) Curve(class string, values ...Point) {
	points := make([]Point, len(values))
	for i, value := range values {
		points[i] = p.place(value)
	}
	p.Line(class, points...)
	for i := 1; i < len(points); i++ {
		a, b := points[i-1], points[i]
		around := box{min(a.X, b.X) - 1, min(a.Y, b.Y), math.Abs(a.X-b.X) + 2, math.Abs(a.Y - b.Y), true}
		p.marks = append(p.marks, around)
	}
}

// Level draws a line across the plot.
func (p *Plot) Level(class string, y float64) {
	p.Curve(class, Point{p.x.Ticks[0], y}, Point{p.x.Ticks[len(p.x.Ticks)-1], y})
}

// Mark draws a dot at a pair of values.
func (p *Plot) Mark(class, tip string, values Point, radius float64) {
	at := p.place(values)
	p.Dots = append(p.Dots, Dot{class, tip, at.X, at.Y, round(radius)})
	p.marks = append(p.marks, box{at.X - radius, at.Y - radius, 2 * radius, 2 * radius, false})
}

// Line joins coordinates.
func (c *Canvas) Line(class string, points ...Point) {
	steps := make([]string, len(points))
	for i, point := range points {
		steps[i] = fmt.Sprintf("%g %g", round(point.X), round(point.Y))
	}
	c.Paths = append(c.Paths, Path{class, "M" + strings.Join(steps, "L")})
}

// Bar fills a rectangle.
func (c *Canvas) Bar(class string, x, y, width, height float64) {
	c.Line(class, Point{x, y}, Point{x + width, y}, Point{x + width, y + height}, Point{x, y + height})
}

// Write puts text on the baseline y.
func (c *Canvas) Write(class, anchor, text string, x, y float64) {
	c.Texts = append(c.Texts, Text{class, anchor, text, round(x), round(y)})
}

func round(coordinate float64) float64 { return math.Round(coordinate*10) / 10 }
