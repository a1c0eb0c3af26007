package stats

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// recordedCases reads one kind of case that scripts/oracles/record_statistics.py wrote.
func recordedCases[Case any](t *testing.T, kind string) (cases []Case) {
	t.Helper()
	data, err := os.ReadFile("testdata/scipy.json")
	if err != nil {
		t.Fatal(err)
	}
	var kinds map[string]json.RawMessage
	if err := json.Unmarshal(data, &kinds); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(kinds[kind], &cases); err != nil || len(cases) == 0 {
		t.Fatalf("no cases of %s: %v", kind, err)
	}
	return cases
}

func checkRecorded(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 1e-15)); diff != "" {
		t.Errorf("(-recorded +ours):\n%s", diff)
	}
}

func TestWilsonFloorAgreesWithSciPy(t *testing.T) {
	for _, c := range recordedCases[struct{ Right, Total, Floor float64 }](t, "wilson") {
		checkRecorded(t, c.Floor, WilsonFloor(c.Right/c.Total, int(c.Total)))
	}
}

func TestGradesAgreeWithScikitLearnAndLaya(t *testing.T) {
	for _, c := range recordedCases[struct {
		Answers   []Graded
		Confusion [][]int
		Brier     float64
		Published
	}](t, "graded") {
		var forecasts []Forecast
		for _, a := range c.Answers {
			forecasts = append(forecasts, a.Forecast)
		}
		checkRecorded(t, c.Confusion, Confusion(forecasts, len(c.Confusion)))
		checkRecorded(t, c.Brier, Calibrate(forecasts).Brier)
		checkRecorded(t, c.Published, NewPublished(c.Answers))
	}
	checkRecorded(t, Published{}, NewPublished(nil))
}

func TestCascadeAgreesWithATrialOfEveryThreshold(t *testing.T) {
	for _, c := range recordedCases[struct {
		Requests []Request
		Points   []struct {
			Threshold       float64
			Right, Labelled int
			Volume
		}
		Cheapest []struct {
			Wanted    int
			Threshold *float64
		}
	}](t, "cascade") {
		for _, point := range c.Points {
			got := NewCascade(point.Threshold, c.Requests...)
			checkRecorded(t, []any{point.Right, point.Labelled, point.Volume}, []any{got.Right, got.Labelled, got.Shares()})
		}
		for _, want := range c.Cheapest {
			var got *float64
			if threshold, found := CheapestThreshold(c.Requests, want.Wanted); found {
				got = &threshold
			}
			checkRecorded(t, want.Threshold, got)
		}
	}
}
