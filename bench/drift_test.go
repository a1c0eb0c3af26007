package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"gavel/bench/internal/record"
	"gavel/target"
)

// served turns hosts into models that the run starts, and notes when it does.
func served(c Config, events *[]string, hosts ...string) Config {
	c.Targets = nil
	for _, host := range hosts {
		c.Targets = append(c.Targets, target.Target{Name: host, Source: "model", Resident: func() int64 { return 1 }, Start: func(context.Context) (string, func(), error) {
			if host == "broken" {
				return "", nil, errors.New("it does not fit")
			}
			*events = append(*events, "+"+host)
			return "http://" + host, func() { *events = append(*events, "-"+host) }, nil
		}})
	}
	return c
}

func guess(w http.ResponseWriter, _ call, _ int) {
	fmt.Fprint(w, `{"answers":{"answer":{"choice":"a","probabilities":{"a":0.7,"b":0.3}}}}`)
}

func TestDriftHoldsOneTargetAtATimeAndIsExtended(t *testing.T) {
	f := &fake{handle: guess}
	c := f.config(t, 3)
	var events []string
	step := func(want string, hosts ...string) error {
		t.Helper()
		events = nil
		err := Drift(t.Context(), served(c, &events, hosts...))
		if got := strings.Join(events, " "); got != want {
			t.Errorf("%v ran as %q, want %q (%v)", hosts, got, want, err)
		}
		return err
	}
	if err := step("+fp32 -fp32 +bf16 -bf16", "fp32", "bf16", "broken"); !errors.Is(err, ErrStopped) {
		t.Errorf("a model that cannot start gave %v", err)
	}
	c.Version = "newer"
	if err := errors.Join(step("+int8 -int8", "fp32", "int8"), step("", "fp32", "bf16", "int8")); err != nil {
		t.Fatal(err)
	}
	if got := read(t, c.Out); strings.Count(got, `"resident_bytes"`) != 9 || strings.Contains(got, "broken") {
		t.Errorf("the file holds:\n%s", got)
	}

	before := read(t, c.Out)
	wantError(t, step("", "bf16", "fp16"), "another reference")
	wantError(t, Run(t.Context(), served(c, &events, "fp32")), "another command")
	f.revision = "moved"
	wantError(t, step("+fp16 -fp16", "fp32", "fp16"), "another revision")
	other := served(c, &events, "fp32")
	other.Targets[0].Flags = map[string]string{"device": "xla"}
	wantError(t, Drift(t.Context(), other), "other settings for fp32")
	c.Limit = 2
	wantError(t, step("", "fp32"), "other questions")
	if read(t, c.Out) != before {
		t.Error("a refused run changed the file")
	}
}

func TestCopiesOfAQuestionShareADigest(t *testing.T) {
	c := (&fake{handle: guess}).config(t, 3, "reference", "peer")
	if err := os.WriteFile(c.Workloads[0], []byte("text,label\nsame,a\nsame,b\nother,a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Drift(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	file, err := record.Read(c.Out)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, a := range file.Runs[0].Attempts {
		if !a.Warmup {
			counts[a.Digest]++
		}
	}
	if got := slices.Sorted(maps.Values(counts)); !slices.Equal(got, []int{2, 4}) {
		t.Errorf("the attempts have the digests %v, want one twice and one four times", counts)
	}
}

func TestDriftLeavesAnUnansweredQuestionForTheResumedRun(t *testing.T) {
	f := &fake{}
	f.handle = func(w http.ResponseWriter, c call, n int) {
		// A server is warmed up twice, so this is its second question.
		if c.host == "peer" && n == 3 {
			panic(http.ErrAbortHandler)
		}
		guess(w, c, n)
	}
	c := f.config(t, 4, "reference", "peer")
	wantError(t, Drift(t.Context(), c), "peer did not answer")
	newer := c
	newer.Version = "newer"
	wantError(t, Drift(t.Context(), newer), "peer left unfinished by another version")
	if err := Drift(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	if got := read(t, c.Out); strings.Count(got, `"expected"`) != 8 || strings.Contains(got, "service_error") {
		t.Errorf("the file holds:\n%s", got)
	}
}

func TestDriftChecksServersBeforeTheReferenceStarts(t *testing.T) {
	f := &fake{handle: func(w http.ResponseWriter, _ call, _ int) { w.WriteHeader(http.StatusUnauthorized) }}
	var events []string
	c := served(f.config(t, 3), &events, "fp32")
	c.Targets = append(c.Targets, target.Target{Source: "http://peer"})
	wantError(t, Drift(t.Context(), c), "peer refused the warm-up")
	c.Targets[1] = target.Target{Source: "http://peer/v1/chat/completions", Model: "llm"}
	wantError(t, Drift(t.Context(), c), "gives no probabilities")
	if len(events) > 0 {
		t.Errorf("ran %v", events)
	}
}
