package stats

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestDriftAgreesWithNumPy(t *testing.T) {
	var recorded struct {
		Drift []struct {
			Temperature          float64
			Reference, Candidate [][]float64
			Drift
		}
	}
	data, err := os.ReadFile("testdata/scipy.json")
	if err == nil {
		err = json.Unmarshal(data, &recorded)
	}
	if err != nil || len(recorded.Drift) == 0 {
		t.Fatalf("no recorded drift: %v", err)
	}
	for _, c := range recorded.Drift {
		var pairs []Pair
		for i := range c.Reference {
			pairs = append(pairs, Pair{c.Reference[i], c.Candidate[i]})
		}
		got := NewDrift(pairs, c.Temperature, 0)
		if diff := cmp.Diff(c.Drift, got, cmpopts.EquateApprox(1e-9, 0), cmpopts.IgnoreFields(Drift{}, "Moves")); diff != "" {
			t.Errorf("at temperature %g (-NumPy +ours):\n%s", c.Temperature, diff)
		}
	}
}

func TestLogitErrorLeavesOutWhatRoundingSpoilt(t *testing.T) {
	spoilt := Pair{[]float64{0.4999, 0.4999, 0.0001, 0.0001}, []float64{0.4999, 0.4999, 0.0002, 0}}
	if rms := *NewDrift([]Pair{spoilt}, 1, RoundedFloor).LogitRMS; rms != 0 {
		t.Errorf("with a floor the error is %g", rms)
	}
	// The errors 0, 0 and ln 2 have a deviation of ln 2 × √2 / 3.
	if rms := *NewDrift([]Pair{spoilt}, 1, 0).LogitRMS; math.Abs(rms-math.Ln2*math.Sqrt2/3) > 1e-12 {
		t.Errorf("with none the error is %g", rms)
	}
	if d := NewDrift([]Pair{{[]float64{1}, []float64{1}}}, 1, 0); d.LogitRMS != nil || d.Clear != 1 {
		t.Errorf("one option gives %+v", d)
	}
}
