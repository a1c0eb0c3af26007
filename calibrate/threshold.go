package calibrate

import (
	"cmp"
	"math"
	"slices"

	"gavel/model"
)

// leastKept keeps a few lucky answers from setting a threshold.
const leastKept = 10

// measure is how sure an answer is.
type measure func(model.Answer) float64

func topProbability(a model.Answer) float64 { return slices.Max(a.Probabilities) }

// lowestThreshold keeps as many answers as it can at the wanted accuracy. It has
// four decimals, so that what is printed is what was tried.
func lowestThreshold(outcomes []outcome, sureness measure, accuracy float64) (threshold float64, found bool) {
	level := func(o outcome) float64 { return math.Floor(sureness(o.Answer)*1e4) / 1e4 }
	sorted := slices.SortedFunc(slices.Values(outcomes), func(a, b outcome) int { return cmp.Compare(level(b), level(a)) })
	right := 0
	for i, o := range sorted {
		if o.right() {
			right++
		}
		kept := i + 1
		endsLevel := kept == len(sorted) || level(sorted[kept]) < level(o)
		if endsLevel && kept >= leastKept && float64(right)/float64(kept) >= accuracy {
			threshold, found = level(o), true
		}
	}
	return threshold, found
}

func atLeast(outcomes []outcome, sureness measure, threshold float64) []outcome {
	return slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return sureness(o.Answer) < threshold })
}
