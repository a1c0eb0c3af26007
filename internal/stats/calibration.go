package stats

import (
	"math"
	"slices"
)

const binCount = 10

// Thresholds are the confidences above which accuracy is reported.
var Thresholds = []float64{0.5, 0.7, 0.9, 0.99}

// Forecast is one answer. Chosen and Truth index Probabilities.
type Forecast struct {
	Probabilities []float64
	Chosen, Truth int
}

// Calibration says how far probabilities can be trusted. Confidence is the
// probability of the chosen option, since servers' own formulas differ.
type Calibration struct {
	// ECE is the expected calibration error over ten bins of equal width.
	ECE float64 `json:"ece"`
	// Brier sums the squared error over all options, so it runs from 0 to 2.
	Brier float64 `json:"brier"`
	// Bins leaves out the empty ones.
	Bins  []Bin   `json:"bins"`
	Above []Above `json:"above"`
}

// Bin is one point of a reliability diagram.
type Bin struct {
	Count      int     `json:"count"`
	Confidence float64 `json:"confidence"`
	Accuracy   float64 `json:"accuracy"`
}

// Above describes the answers whose confidence is at least Threshold.
type Above struct {
	Threshold float64 `json:"threshold"`
	Count     int     `json:"count"`
	// Accuracy is nil when Count is 0.
	Accuracy *float64 `json:"accuracy"`
}

// Calibrate returns nil when there are no forecasts.
func Calibrate(forecasts []Forecast) *Calibration {
	if len(forecasts) == 0 {
		return nil
	}
	var c Calibration
	var binned [binCount][]Forecast
	total := float64(len(forecasts))
	for _, f := range forecasts {
		c.Brier += f.squaredError() / total
		bin := min(int(f.confidence()*binCount), binCount-1)
		binned[bin] = append(binned[bin], f)
	}
	for _, members := range binned {
		if len(members) > 0 {
			bin := newBin(members)
			c.Bins = append(c.Bins, bin)
			c.ECE += math.Abs(bin.Accuracy-bin.Confidence) * float64(bin.Count) / total
		}
	}
	for _, threshold := range Thresholds {
		c.Above = append(c.Above, newAbove(forecasts, threshold))
	}
	return &c
}

func newBin(members []Forecast) Bin {
	var confidence float64
	for _, f := range members {
		confidence += f.confidence()
	}
	return Bin{len(members), confidence / float64(len(members)), float64(CountRight(members)) / float64(len(members))}
}

func newAbove(forecasts []Forecast, threshold float64) Above {
	kept := slices.DeleteFunc(slices.Clone(forecasts), func(f Forecast) bool { return f.confidence() < threshold })
	if len(kept) == 0 {
		return Above{Threshold: threshold}
	}
	return Above{threshold, len(kept), new(newBin(kept).Accuracy)}
}

func (f Forecast) confidence() float64 { return f.Probabilities[f.Chosen] }

func (f Forecast) squaredError() (sum float64) {
	for i, p := range f.Probabilities {
		if i == f.Truth {
			p--
		}
		sum += p * p
	}
	return sum
}

// Confusion counts the forecasts by their truth, and then by their choice. It reads no probabilities.
func Confusion(forecasts []Forecast, options int) [][]int {
	counts := make([][]int, options)
	for truth := range counts {
		counts[truth] = make([]int, options)
	}
	for _, f := range forecasts {
		counts[f.Truth][f.Chosen]++
	}
	return counts
}
