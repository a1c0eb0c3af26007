package logistic

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"testing"

	"gavel/internal/testutil"
)

// recorded is a fit by scikit-learn on the first Fitted rows, with its probabilities for all.
type recorded struct {
	C, Ratio               float64
	Fitted                 int
	Dense, Sparse, Targets [][]float32
	Probabilities          [][]float64
}

func readRecording() (fits []recorded) {
	file := testutil.Must(os.Open("testdata/fits.jsonl.gz"))
	defer file.Close()
	for lines := json.NewDecoder(testutil.Must(gzip.NewReader(file))); lines.More(); {
		var fit recorded
		testutil.Check(lines.Decode(&fit))
		fits = append(fits, fit)
	}
	return fits[1:] // after the header
}

func (r recorded) start() (m *Model, members []int) {
	rows := make([]Row, len(r.Dense))
	for i := range rows {
		rows[i] = Row{Dense: r.Dense[i], Target: r.Targets[i]}
		for feature, value := range r.Sparse[i] {
			if value != 0 {
				rows[i].Indices = append(rows[i].Indices, int32(feature))
				rows[i].Values = append(rows[i].Values, value)
			}
		}
		members = append(members, i)
	}
	return New(rows, len(r.Sparse[0])), members[:r.Fitted]
}

func TestTheFitIsScikitLearns(t *testing.T) {
	fits := readRecording()
	if len(fits) == 0 {
		t.Fatal("nothing is recorded")
	}
	for _, fit := range fits {
		last := Penalty{fit.C, fit.C * fit.Ratio}
		for _, c := range []struct {
			name             string
			path             []Penalty
			tolerance, limit float64
		}{
			{"from zero", []Penalty{last}, 1e-5, 1e-4},
			{"along a path", []Penalty{{0.1, 0.1}, {1, 30}, last}, 1e-5, 1e-4},
			{"at a training's tolerance", []Penalty{last}, 0.03, 0.05},
		} {
			m, members := fit.start()
			for _, step := range c.path {
				testutil.Check(m.Fit(t.Context(), members, step, Limits{c.tolerance, 1000}))
			}
			worst := 0.0
			for i, want := range fit.Probabilities {
				for k, got := range m.Probabilities(&m.rows[i]) {
					worst = max(worst, math.Abs(got-want[k]))
				}
			}
			t.Logf("%d classes, %s: %.1e", m.classes, c.name, worst)
			if !(worst < c.limit) {
				t.Errorf("%d classes, %s: a probability is off by %.1e", m.classes, c.name, worst)
			}
		}
	}
}

func TestAFitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	m, members := readRecording()[0].start()
	if err := m.Fit(ctx, members, Penalty{100, 100}, Limits{0, math.MaxInt}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
