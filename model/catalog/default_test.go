package catalog_test

import (
	"math"
	"strings"
	"testing"

	"gavel/doctor/seeded"
	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/catalog"
	"gavel/model/device"
)

// The tiny checkpoints are too small for the probe, so this takes one that is not.
func TestTheDefaultIsMeasuredOnceAndAnswersAsFP32Does(t *testing.T) {
	if len(device.Kernels()) == 0 {
		t.Skip("without gavel's kernels the default is fp32")
	}
	checkpoint, folder, cache := seeded.Laya(5, 384, 768, 6), t.TempDir(), t.TempDir()
	testutil.Must(checkpoint.WriteConfigs(folder))
	testutil.Check(checkpoint.WriteWeights(t.Context(), folder, nil))
	request := testutil.Must(model.ParseRequest([]byte(`{"state": "I was charged twice for my order.", "questions":
		{"team": {"type": "choice", "instructions": "Who handles this?", "criteria": ["billing", "shipping", "sales"]}}}`)))
	ask := func(precision string) (chosen string, probabilities []float64, log string) {
		var said strings.Builder
		options := catalog.Options{Device: device.CPU, Precision: precision, CacheDir: cache, Log: &said}
		m := testutil.Must(catalog.Open(t.Context(), folder, options))
		defer m.Close()
		return m.Info().Precision, testutil.Must(model.Decide(t.Context(), m, request)).Answers[0].Probabilities, said.String()
	}

	_, exact, _ := ask("fp32")
	chosen, first, firstLog := ask(catalog.Auto)
	again, later, laterLog := ask(catalog.Auto)
	if !device.Precision(chosen).Integer() || !strings.Contains(firstLog, "within the limit") || again != chosen {
		t.Errorf("auto took %s and then %s:\n%s", chosen, again, firstLog)
	}
	if !strings.Contains(firstLog, "measuring") || strings.Contains(laterLog, "measuring") {
		t.Errorf("the probe must run at the first start alone:\n%s\n%s", firstLog, laterLog)
	}
	for i := range exact {
		if move := math.Abs(first[i] - exact[i]); move == 0 || move > 0.02 || later[i] != first[i] {
			t.Errorf("fp32 gives %v, and %s gives %v and then %v", exact, chosen, first, later)
		}
	}
}
