package stats

import (
	"cmp"
	"math"
	"slices"
)

// MinKept keeps a few lucky answers from setting a threshold.
const MinKept = 10

// evenMargin is how near to even an answer is no answer. A trained head gives such answers to
// texts unlike its own, so however many of them happen to be right, they set no threshold.
const evenMargin = 0.01

// TopProbability is the usual measure of how sure a forecast is.
func TopProbability(f Forecast) float64 { return slices.Max(f.Probabilities) }

// FitThreshold keeps as many forecasts as it can while it is 95% sure of the wanted
// accuracy: a threshold that only just reached it would miss it on every second new sample.
// If it is nowhere that sure, it takes the surest of those that reach the accuracy.
//
// The threshold has four decimals, so that what is printed is what was tried, and is below 1.
func FitThreshold(forecasts []Forecast, measure func(Forecast) float64, accuracy float64) (float64, bool) {
	type scored struct {
		level float64
		right bool
	}
	var sorted []scored
	for _, f := range forecasts {
		if TopProbability(f) >= 1/float64(len(f.Probabilities))+evenMargin {
			sorted = append(sorted, scored{min(math.Floor(measure(f)*1e4), 9999) / 1e4, f.Chosen == f.Truth})
		}
	}
	slices.SortFunc(sorted, func(a, b scored) int { return cmp.Compare(b.level, a.level) })

	var threshold, surest float64
	var found bool
	var right int
	for i, s := range sorted {
		right += one(s.right)
		kept := i + 1
		share := float64(right) / float64(kept)
		endsLevel := kept == len(sorted) || sorted[kept].level < s.level
		if !endsLevel || kept < MinKept || share < accuracy {
			continue
		}
		floor := min(WilsonFloor(share, kept), accuracy)
		if floor >= surest {
			threshold, found, surest = s.level, true, floor
		}
	}
	return threshold, found
}

// ThresholdTrial is a threshold that was fitted on one sample and tried on another.
type ThresholdTrial struct {
	Threshold float64
	// Found says that the first sample gave a threshold, and Held that the second bore it out.
	Found, Held bool
	// Kept are the forecasts of the second sample that reach the threshold.
	Kept []Forecast
}

// TryThreshold fits a threshold and tries it on held-out forecasts.
func TryThreshold(fit, heldOut []Forecast, measure func(Forecast) float64, accuracy float64) ThresholdTrial {
	threshold, found := FitThreshold(fit, measure, accuracy)
	if !found {
		return ThresholdTrial{}
	}
	kept := slices.DeleteFunc(slices.Clone(heldOut), func(f Forecast) bool { return measure(f) < threshold })
	held := len(kept) >= MinKept && float64(CountRight(kept))/float64(len(kept)) >= accuracy
	return ThresholdTrial{Threshold: threshold, Found: true, Held: held, Kept: kept}
}
