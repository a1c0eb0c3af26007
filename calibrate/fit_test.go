package calibrate

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/internal/stats"
	"gavel/internal/testutil"
	"gavel/model"
)

func scores(forecasts []stats.Forecast) []float64 {
	calibration := stats.Calibrate(forecasts)
	return []float64{calibration.ECE, calibration.Brier, stats.LogLoss(forecasts)}
}

// scripts/oracles/record_optimum.py wrote the expected values.
func TestFitScoresAndThresholdMatchSciPy(t *testing.T) {
	var recorded struct {
		Accuracy float64
		Cases    []struct {
			Logits        [][]float64
			Truth         []int
			Temperature   float64
			Before, After []float64
			Threshold     *float64
		}
	}
	if err := json.Unmarshal(testutil.Must(os.ReadFile("testdata/scipy.json")), &recorded); err != nil || len(recorded.Cases) == 0 {
		t.Fatal("no cases: ", err)
	}
	for i, want := range recorded.Cases {
		var examples []Example
		for row, logits := range want.Logits {
			examples = append(examples, example(model.Choice, want.Truth[row], logits...))
		}
		outcomes, got := testutil.Must(Config{Examples: examples}.ask(t.Context(), newReciter())), want
		got.Temperature, got.Threshold = testutil.Must(stats.FitTemperature(outcomes)), nil
		after := stats.Tempered(outcomes, got.Temperature)
		got.Before, got.After = scores(outcomes), scores(after)
		if threshold, found := stats.FitThreshold(after, stats.TopProbability, recorded.Accuracy); found {
			got.Threshold = &threshold
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-6, 0)); diff != "" {
			t.Errorf("case %d: %s", i, diff)
		}
	}
}
