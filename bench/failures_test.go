package bench

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
)

// failing gives the nth request of a host the status that statuses has for it.
func failing(statuses map[int]int) *fake {
	return &fake{handle: func(w http.ResponseWriter, c call, n int) {
		if status := statuses[n]; status != 0 {
			w.Header().Set("Retry-After", "3")
			http.Error(w, "cannot read "+c.state, status)
			return
		}
		answer(w, "a", 0, 1)
	}}
}

func TestAResumedRunAsksAgainWhatAnOutageFailed(t *testing.T) {
	f := failing(map[int]int{1: 503, 2: 429, 3: 400, 7: 529})
	c := f.config(t, 5, "x")
	for _, want := range [][]int{{6, 2}, {9, 3}, {11, 4}, {11, 4}} {
		result := run(t, c)[0]
		checkEqual(t, append(want, 5), []int{len(f.calls), result.Accuracy.Right, result.Attempts})
	}
	if file := read(t, c.Out); strings.Contains(file, "text ") && strings.Contains(file, "cannot read") {
		t.Errorf("the file repeats a state:\n%s", file)
	}
}

func TestA402StopsTheRunAndIsAskedAgain(t *testing.T) {
	for name, measure := range map[string]func(context.Context, Config) error{"bench": Run, "drift": Drift} {
		f := failing(map[int]int{3: 402})
		c := f.config(t, 6, "x")
		c.Retries = 2
		if err := measure(t.Context(), c); !errors.Is(err, ErrStopped) || !strings.Contains(err.Error(), "payment") || len(f.calls) > 4 {
			t.Errorf("%s ended with %v after %d requests", name, err, len(f.calls))
		}
		if err := measure(t.Context(), c); err != nil || strings.Count(read(t, c.Out), `"expected":"a","outcome":"valid"`) != 6 {
			t.Errorf("%s resumed with %v to\n%s", name, err, read(t, c.Out))
		}
	}
}

func TestRetriesWaitAsAskedAndCountInTheLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := failing(map[int]int{1: 429, 2: 503, 4: 500, 5: 500, 6: 500, 7: 400})
		c := f.config(t, 3, "x")
		c.Retries = 2
		result := run(t, c)[0]
		checkEqual(t, []float64{8, 1, 2, 6000}, []float64{float64(len(f.calls)), float64(result.Accuracy.Right), float64(result.ServiceErrors), result.Client.Mean})
	})
}

func TestAModelThatIsReloadedStopsTheRun(t *testing.T) {
	for name, measure := range map[string]func(context.Context, Config) error{"bench": Run, "drift": Drift} {
		f := &fake{card: `"x_fingerprint":"old"`}
		f.handle = func(w http.ResponseWriter, c call, n int) {
			w.Header().Set("X-Model-Fingerprint", map[bool]string{true: "old", false: "new"}[n < 4])
			guess(w, c, n)
		}
		c := f.config(t, 6, "x")
		wantError(t, measure(t.Context(), c), "x has changed its weights")
		checkEqual(t, []any{name, 5}, []any{name, len(f.calls)})
		f.card = `"x_fingerprint":"new"`
		wantError(t, measure(t.Context(), c), "another model")
	}
}
