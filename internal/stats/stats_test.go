package stats

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// testdata/scipy.json is written by scripts/oracles/record_statistics.py.
func TestAgreesWithSciPy(t *testing.T) {
	var recorded struct {
		Wilson []struct {
			Right, Total int
			Low, High    float64
		}
		SignTest []struct {
			Wins, Losses int
			P            float64
		} `json:"sign_test"`
		PairedT []struct {
			Differences []float64
			P           float64
		} `json:"paired_t"`
		Spread []struct {
			Values []float64
			Spread
		}
		Calibration []struct {
			Probabilities [][]float64
			Chosen, Truth []int
			ECE, Brier    float64
		}
	}
	data, err := os.ReadFile("testdata/scipy.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &recorded); err != nil {
		t.Fatal(err)
	}
	if min(len(recorded.Wilson), len(recorded.SignTest), len(recorded.PairedT), len(recorded.Spread), len(recorded.Calibration)) == 0 {
		t.Fatal("the recording lacks a kind of case")
	}
	check := func(name string, want, got any, margin float64) {
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, margin)); diff != "" {
			t.Errorf("%s (-SciPy +ours):\n%s", name, diff)
		}
	}
	for _, c := range recorded.Wilson {
		low, high := Wilson(float64(c.Right)/float64(c.Total), c.Total)
		check(fmt.Sprint("Wilson ", c.Right, c.Total), []float64{c.Low, c.High}, []float64{low, high}, 1e-15)
	}
	for _, c := range recorded.SignTest {
		check(fmt.Sprint("sign test ", c.Wins, c.Losses), c.P, SignTest(c.Wins, c.Losses), 0)
	}
	for _, c := range recorded.PairedT {
		check(fmt.Sprint("paired t of ", len(c.Differences)), c.P, PairedT(c.Differences), 0)
	}
	for _, c := range recorded.Spread {
		check(fmt.Sprint("spread of ", len(c.Values)), &c.Spread, NewSpread(c.Values), 0)
	}
	for _, c := range recorded.Calibration {
		var forecasts []Forecast
		for i, p := range c.Probabilities {
			forecasts = append(forecasts, Forecast{p, c.Chosen[i], c.Truth[i]})
		}
		got := Calibrate(forecasts)
		check("ECE and Brier", []float64{c.ECE, c.Brier}, []float64{got.ECE, got.Brier}, 0)
	}
}

func TestAccuracyAboveThresholds(t *testing.T) {
	got := Calibrate([]Forecast{
		{[]float64{0.9, 0.1}, 0, 0},
		{[]float64{0.3, 0.7}, 1, 0},
		{[]float64{0.4, 0.6}, 1, 1},
		{[]float64{0.5, 0.5}, 0, 0},
	}).Above
	want := []Above{{0.5, 4, new(0.75)}, {0.7, 2, new(0.5)}, {0.9, 1, new(1.0)}, {0.99, 0, nil}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEqualDifferences(t *testing.T) {
	if none, same := PairedT([]float64{0, 0, 0}), PairedT([]float64{2, 2, 2}); none != 1 || same != 0 {
		t.Errorf("no difference has p = %v, and a constant one p = %v; want 1 and 0", none, same)
	}
}

func TestNoDataIsUnknown(t *testing.T) {
	if NewSpread(nil) != nil || Calibrate(nil) != nil || SignTest(0, 0) != 1 {
		t.Error("an empty sample gave a figure")
	}
}
