package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gavel/internal/testutil"
)

func TestStrictJevFlagLeavesOnlyJevsFields(t *testing.T) {
	url := startServe(t, tinyLaya, "--strict-jev")
	response, err := http.Post(url, "application/json", strings.NewReader(ticketRequest))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var reply map[string]any
	testutil.Must(0, json.NewDecoder(response.Body).Decode(&reply))
	if got := slices.Sorted(maps.Keys(reply)); !slices.Equal(got, []string{"answers", "model", "usage"}) {
		t.Errorf("got %v", reply)
	}
}

// benchOneScore asks about one row labelled 1, of a server that always picks the
// higher of two levels, but sends a 503 for so many requests after the warm-up.
func benchOneScore(t *testing.T, outages int32, flags ...string) (right int, requests int32) {
	t.Helper()
	var count atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		if earlier := count.Add(1) - 1; earlier > 0 && earlier <= outages {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, `{"answers":{"mood":{"score":1,"probabilities":{"0":0,"1":1}}}}`)
	}))
	defer server.Close()
	dir := t.TempDir()
	rows, question, out := filepath.Join(dir, "rows.csv"), filepath.Join(dir, "question.json"), filepath.Join(dir, "out.jsonl")
	testutil.Must(0, os.WriteFile(rows, []byte("text,label\nhi,1\n"), 0o600))
	testutil.Must(0, os.WriteFile(question, []byte(`{"mood":{"type":"score","criteria":["calm","angry"]}}`), 0o600))
	succeed(t, append([]string{"bench", server.URL, "--workload", rows, "--question", question, "--out", out}, flags...)...)

	var report struct {
		Workloads []struct {
			Results []struct{ Accuracy struct{ Right int } }
		}
	}
	testutil.Must(0, json.Unmarshal([]byte(wantPrinted(t, []string{"report", out, "--format", "json"})), &report))
	return report.Workloads[0].Results[0].Accuracy.Right, count.Load() - 1
}

func TestFirstLevelFlagSaysWhatALabelMeans(t *testing.T) {
	for first, want := range map[string]int{"0": 1, "1": 0} {
		if right, _ := benchOneScore(t, 0, "--first-level", first); right != want {
			t.Errorf("counting from %s, %d answers are right, want %d", first, right, want)
		}
	}
}

func TestRetriesFlagIsOffByDefault(t *testing.T) {
	if right, requests := benchOneScore(t, 1, "--retries", "1", "--first-level", "0"); right != 1 || requests != 2 {
		t.Errorf("with one retry, %d requests got %d right", requests, right)
	}
	if right, requests := benchOneScore(t, 1, "--first-level", "0"); right != 0 || requests != 1 {
		t.Errorf("by default, %d requests got %d right", requests, right)
	}
}
