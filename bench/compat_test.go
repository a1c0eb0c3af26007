package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gavel/bench/internal/record"
	"gavel/bench/report"
	"gavel/internal/testutil"
	"gavel/target"
)

const released = "testdata/release/"

// wantKept checks that today's JSON has every figure of the release's.
func wantKept(t *testing.T, path string, was, now any) {
	t.Helper()
	switch was := was.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for key, value := range was {
			// These are now given once, for both temperatures.
			if key != "verdict" && key != "reason" {
				wantKept(t, path+"."+key, value, fields[key])
			}
		}
	case []any:
		items, _ := now.([]any)
		checkEqual(t, len(was), len(items))
		for i := range min(len(was), len(items)) {
			wantKept(t, fmt.Sprint(path, ".", i), was[i], items[i])
		}
	default:
		checkEqual(t, []any{path, was}, []any{path, now})
	}
}

func TestCompatResultsOpenWhole(t *testing.T) {
	for _, name := range []string{"agent", "guard", "ids"} {
		var was any
		var now struct{ Workloads []struct{ Results any } }
		testutil.Check(json.Unmarshal([]byte(read(t, released+name+".report.json")), &was))
		testutil.Check(json.Unmarshal([]byte(rendered(t, released+name+".jsonl", "json", report.Options{})), &now))
		wantKept(t, name, was, now.Workloads[0].Results)
	}
	for _, format := range []string{"table", "markdown", "html"} {
		wantText(t, rendered(t, released+"guard.jsonl", format, report.Options{}), "run again by the guard", "guard int16")
	}
}

// unfinished has the first lines of a released file, as if this machine had written them.
func unfinished(t *testing.T, f *fake, name string, lines int) Config {
	c := f.config(t, 0)
	c.Workloads, c.Question = []string{released + "rows.csv"}, released+"question.json"
	here := testutil.Must(json.Marshal(testutil.Must(c.newHeader()).Hardware))
	start := strings.Join(slices.Collect(strings.Lines(read(t, released+name)))[:lines], "")
	start = regexp.MustCompile(`"hardware":\{.*?\}`).ReplaceAllLiteralString(start, `"hardware":`+string(here))
	write(t, c.Out, strings.ReplaceAll(start, "127.0.0.1:18765", "x"))
	return c
}

// The release called the rows by their numbers.
func TestCompatARunOnRowsWithIDsResumes(t *testing.T) {
	f := &fake{handle: quick}
	c := unfinished(t, f, "ids.jsonl", 4)
	c.Targets, c.Limit = []target.Target{{Source: "http://x"}}, 4
	checkEqual(t, []int{4, 3}, []int{run(t, c)[0].Attempts, len(f.calls)})
	rows := func(path string) (items []string) {
		for _, a := range testutil.Must(record.Read(path)).Runs[0].Attempts {
			if !a.Warmup {
				items = append(items, a.Item)
			}
		}
		return items
	}
	checkEqual(t, rows(released+"ids.jsonl"), rows(c.Out))
}

func TestCompatADriftRunIsResumedAndExtended(t *testing.T) {
	f := &fake{card: `"x_fingerprint":"f","x_device":"cpu","x_family":"laya","x_precision":"fp32","x_source":"/scratch/laya-english"`}
	f.handle = func(w http.ResponseWriter, _ call, _ int) {
		fmt.Fprint(w, `{"answers":{"answer":{"choice":"a","probabilities":{"a":0.5,"b":0.3,"c":0.2}}}}`)
	}
	// Of the reference's 6 questions, the first file has 2. The second has all of a target with a guard too.
	for lines, want := range map[int]int{4: 4 + 6, 16: 6} {
		f.calls = nil
		c := served(unfinished(t, f, "guard.jsonl", lines), new([]string), "fp32", "int16")
		c.Version = "newer"
		c.Targets[0].Source, c.Targets[0].Flags = "laya-english", map[string]string{"cache-dir": "off", "device": "cpu", "precision": "fp32"}
		if err := Drift(t.Context(), c); err != nil {
			t.Fatal(err)
		}
		checkEqual(t, want, strings.Count(read(t, c.Out), `"item":"T-`))
		table := rendered(t, c.Out, "table", report.Options{})
		checkEqual(t, []bool{false, lines == 16}, []bool{strings.Contains(table, "incomplete"), strings.Contains(table, "guard int16")})
	}
}
