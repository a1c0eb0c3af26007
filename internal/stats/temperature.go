package stats

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A best fit beyond these says more about the labels than about the model.
const (
	MinTemperature = 0.05
	MaxTemperature = 20.0
)

// MinWrong is the fewest errors to fit on: only they keep a temperature from falling to 0.
const MinWrong = 3

// NewForecast chooses the likeliest option, the first one in a tie.
func NewForecast(probabilities []float64, truth int) Forecast {
	return Forecast{Probabilities: probabilities, Chosen: floats.MaxIdx(probabilities), Truth: truth}
}

// Temper returns softmax(log(probabilities) / temperature). A temperature of 0 or 1 changes nothing.
func Temper(probabilities []float64, temperature float64) []float64 {
	if temperature == 0 || temperature == 1 {
		return probabilities
	}
	top := slices.Max(probabilities)
	tempered := make([]float64, len(probabilities))
	var sum float64
	for i, p := range probabilities {
		tempered[i] = math.Pow(p/top, 1/temperature)
		sum += tempered[i]
	}
	for i := range tempered {
		tempered[i] /= sum
	}
	return tempered
}

// Tempered returns the forecasts at a temperature, which changes no choice.
func Tempered(forecasts []Forecast, temperature float64) []Forecast {
	tempered := slices.Clone(forecasts)
	for i, f := range forecasts {
		tempered[i].Probabilities = Temper(f.Probabilities, temperature)
	}
	return tempered
}

// FitTemperature maximises the likelihood of the labels: temperature scaling, from Guo et al.,
// "On Calibration of Modern Neural Networks" (2017). Its error tells a user why none fits.
func FitTemperature(forecasts []Forecast) (float64, error) {
	const addMore = "add more or harder examples"
	n, right := len(forecasts), CountRight(forecasts)
	ratios := logRatios(forecasts)
	low, high := MinTemperature, MaxTemperature
	switch {
	case right == n:
		return 0, fmt.Errorf("the model is right on all %d examples of the fit, "+
			"so they cannot show how often it errs; %s", n, addMore)
	case n-right < MinWrong:
		return 0, fmt.Errorf("the model is wrong on only %d of the %d examples of the fit, "+
			"and a fit needs %d errors; %s", n-right, n, MinWrong, addMore)
	case lossSlope(ratios, high) >= 0:
		return 0, fmt.Errorf("the model's probabilities say next to nothing about these labels (%d of %d right), "+
			"so no temperature up to %v fits; check that the labels answer this question", right, n, high)
	case lossSlope(ratios, low) <= 0:
		return 0, fmt.Errorf("the best temperature is below %v, "+
			"which would make nearly every answer look certain; %s", low, addMore)
	}
	// The log loss is convex in 1/temperature, so its slope changes sign once.
	for high/low > 1+1e-10 {
		middle := math.Sqrt(low * high)
		if lossSlope(ratios, middle) > 0 {
			low = middle
		} else {
			high = middle
		}
	}
	return low, nil
}

// logRatios has, for each forecast, the log of each option's probability over that of the right one.
func logRatios(forecasts []Forecast) [][]float64 {
	ratios := make([][]float64, len(forecasts))
	for i, f := range forecasts {
		ofTruth := finiteLog(f.Probabilities[f.Truth])
		ratios[i] = make([]float64, len(f.Probabilities))
		for option, p := range f.Probabilities {
			ratios[i][option] = finiteLog(p) - ofTruth
		}
	}
	return ratios
}

// lossSlope is the derivative of the summed log loss in 1/temperature.
func lossSlope(ratios [][]float64, temperature float64) (slope float64) {
	for _, row := range ratios {
		top := slices.Max(row)
		var sum, weighted float64
		for _, ratio := range row {
			p := math.Exp((ratio - top) / temperature)
			sum += p
			weighted += p * ratio
		}
		slope += weighted / sum
	}
	return slope
}

// LogLoss is the mean negative log-probability of the right answers.
func LogLoss(forecasts []Forecast) (loss float64) {
	for _, f := range forecasts {
		loss -= finiteLog(f.Probabilities[f.Truth]) / float64(len(forecasts))
	}
	return loss
}

// finiteLog stays finite for a probability that has underflowed.
func finiteLog(p float64) float64 { return math.Log(max(p, 1e-300)) }

// CountRight counts the forecasts that chose the right answer.
func CountRight(forecasts []Forecast) (right int) {
	for _, f := range forecasts {
		right += one(f.Chosen == f.Truth)
	}
	return right
}
