package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Paired compares two ways of scoring on the same questions.
type Paired struct {
	Questions int `json:"questions"`
	// From and To are the two mean scores. For scores from 0 to 1, Low and High bound their Difference,
	// with 95% confidence.
	From       float64 `json:"from"`
	To         float64 `json:"to"`
	Difference float64 `json:"difference"`
	Low        float64 `json:"difference_low"`
	High       float64 `json:"difference_high"`
	// Better and Worse count the questions whose score rose and fell. P is the [SignTest] of that split.
	Better int     `json:"better"`
	Worse  int     `json:"worse"`
	P      float64 `json:"p"`
	// Gains are each question's rise.
	Gains []float64 `json:"-"`
}

// NewPaired takes two scores for each question, and leaves out those that have only one.
func NewPaired[K cmp.Ordered](from, to map[K]float64) Paired {
	var p Paired
	for _, question := range slices.Sorted(maps.Keys(from)) {
		after, shared := to[question]
		if !shared {
			continue
		}
		gain := after - from[question]
		p.From += from[question]
		p.To += after
		p.Better += one(gain > 0)
		p.Worse += one(gain < 0)
		p.Gains = append(p.Gains, gain)
	}
	p.Questions = len(p.Gains)
	p.P = SignTest(p.Better, p.Worse)
	p.From /= float64(max(p.Questions, 1))
	p.To /= float64(max(p.Questions, 1))
	p.Difference = p.To - p.From

	// Agresti and Min (2005) add half a pair of each kind, so that equal results still have an interval.
	n := float64(p.Questions + 2)
	sum := floats.Sum(p.Gains)
	radius := distuv.UnitNormal.Quantile(0.975) * math.Sqrt(floats.Dot(p.Gains, p.Gains)+1-sum*sum/n) / n
	p.Low = max(-1, sum/n-radius)
	p.High = min(1, sum/n+radius)
	return p
}
