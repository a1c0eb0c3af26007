package bulk

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gavel/dataset"
	"gavel/internal/testutil"
	"gavel/model"
	"gavel/target"
	"gavel/target/cost"
)

// newTeacher returns a job whose target rounds its probabilities and counts its calls.
func newTeacher(t *testing.T) (Config, *atomic.Int32) {
	calls := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			calls.Add(1)
		}
		fmt.Fprint(w, `{"answers":{"q":{"choice":"b","probabilities":{"a":0.33,"b":0.66}}},"usage":{"input_tokens":500}}`)
	}))
	t.Cleanup(server.Close)
	return Config{
		Target:        target.Target{Source: server.URL, Price: cost.Price{Input: 2}},
		Journal:       filepath.Join(t.TempDir(), "journal"),
		Probabilities: true,
	}, calls
}

func requestsOf(states ...string) (requests []Request) {
	asks := &dataset.QuestionSet{RequestJSON: []byte(`{"questions":{"q":{"type":"choice","instructions":"?","criteria":["a","b"]}}}`)}
	asks.Request = testutil.Must(model.ParseValue(asks.RequestJSON))
	asks.Questions = testutil.Must(dataset.Questions(asks.Request))
	for _, state := range states {
		requests = append(requests, Request{State: fmt.Appendf(nil, "%q", state), QuestionSet: asks})
	}
	return requests
}

func TestALaterJobPaysOnlyForNewRowsAndHasAllProbabilities(t *testing.T) {
	c, calls := newTeacher(t)
	_, _, err := AskAll(t.Context(), c, requestsOf("private", "two"))
	testutil.Check(err)
	results, bill, err := AskAll(t.Context(), c, requestsOf("new", "two", "private"))
	testutil.Check(err)
	if calls.Load() != 3 || bill.Resumed != 2 || !strings.HasPrefix(bill.String(), "$0.0030, or $1.0000 for 1,000") {
		t.Errorf("%d calls, %d rows resumed, and a bill of %s", calls.Load(), bill.Resumed, bill)
	}
	for _, result := range results {
		a := result.Answers[0]
		if a.Option != 1 || *a.Probability != 0.66 || fmt.Sprintf("%.6f", a.Probabilities) != "[0.333333 0.666667]" {
			t.Errorf("got %+v", a)
		}
	}
	if bytes.Contains(testutil.Must(os.ReadFile(c.Journal)), []byte("private")) {
		t.Error("the journal holds a row's text")
	}
}

func TestADamagedEntryIsAskedAgain(t *testing.T) {
	c, calls := newTeacher(t)
	requests := requestsOf("one", "two", "three")
	_, _, err := AskAll(t.Context(), c, requests)
	testutil.Check(err)
	sound := testutil.Must(os.ReadFile(c.Journal))
	for name, damaged := range map[string][]byte{
		"a changed answer": bytes.Replace(sound, []byte(`"option":1`), []byte(`"option":0`), 1),
		"a cut":            sound[:len(sound)-20],
		"a crash's zeros":  slices.Concat(sound[:len(sound)-20], make([]byte, 500)),
	} {
		testutil.Check(os.WriteFile(c.Journal, damaged, 0o600))
		calls.Store(0)
		for range 2 {
			results, _, err := AskAll(t.Context(), c, requests)
			testutil.Check(err)
			if calls.Load() != 1 || slices.ContainsFunc(results, func(r *Result) bool { return r.Answers[0].Option != 1 }) {
				t.Errorf("%s: %d calls, or a wrong answer", name, calls.Load())
			}
		}
	}
}
