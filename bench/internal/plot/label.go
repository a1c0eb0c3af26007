package plot

import (
	"math"

	"github.com/rivo/uniseg"
)

// Labels are set in a monospace font, so that their size is known here.
const charWidth, lineHeight = 6.7, 13.0

type box struct {
	x, y, width, height float64
	// thin marks a line, which a label may cross where there is no other room.
	thin bool
}

func (b box) overlaps(other box) bool {
	return b.x < other.x+other.width && other.x < b.x+b.width && b.y < other.y+other.height && other.y < b.y+b.height
}

// Label writes text at the free place nearest to a pair of values, with a line
// to it if that is far. Call it after every Mark. It reports whether there was room.
func (p *Plot) Label(class, text string, values Point) bool {
	at := p.place(values)
	width := charWidth * float64(uniseg.StringWidth(text))
	var best box
	bestCost := math.Inf(1)
	for y := top; y <= bottom-lineHeight; y += 2 {
		for x := left + 2; x <= Width-width; x += 4 {
			candidate := box{x, y, width, lineHeight, false}
			cost := distance(at, candidate.nearest(at)) + math.Abs(y+lineHeight/2-at.Y)/10
			if cost >= bestCost {
				continue
			}
			cost += p.crowding(candidate)
			if cost < bestCost {
				best, bestCost = candidate, cost
			}
		}
	}
	if math.IsInf(bestCost, 1) {
		return false
	}
	if end := best.nearest(at); distance(at, end) > 14 {
		p.Line("leader "+class, at, end)
	}
	p.Write("label "+class, "start", text, best.x, best.y+lineHeight-3)
	p.marks = append(p.marks, best)
	return true
}

// crowding prices a place in units of distance.
func (p *Plot) crowding(b box) (cost float64) {
	padded := box{b.x - 3, b.y - 1, b.width + 6, b.height + 2, false}
	for _, mark := range p.marks {
		if padded.overlaps(mark) {
			if !mark.thin {
				return math.Inf(1)
			}
			cost += 25
		}
	}
	return cost
}

func (b box) nearest(to Point) Point {
	return Point{min(max(to.X, b.x), b.x+b.width), min(max(to.Y, b.y), b.y+b.height)}
}

func distance(a, b Point) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }
