package stats

import (
	"slices"
	"testing"
)

func TestNearlyEvenAnswersSetNoThreshold(t *testing.T) {
	sure := slices.Repeat([]Forecast{NewForecast([]float64{0.125, 0.875}, 1)}, 100)
	flat := slices.Repeat([]Forecast{NewForecast([]float64{0.4998, 0.5002}, 1)}, 20)
	if threshold, found := FitThreshold(slices.Concat(sure, flat), TopProbability, 0.95); !found || threshold != 0.875 {
		t.Errorf("got %v, %v; want 0.875", threshold, found)
	}
	if threshold, found := FitThreshold(flat, TopProbability, 0.95); found {
		t.Errorf("flat answers alone gave %v", threshold)
	}
}
