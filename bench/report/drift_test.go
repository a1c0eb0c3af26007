package report

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gavel/bench/internal/record"
	"gavel/target/cost"
)

// noul answers question i with the probability of true, or fails on a negative one.
type noul func(i int) float64

// saveDrift writes a run of fp32 and a candidate, of whose rows a guard ran one in ten again.
func saveDrift(t *testing.T, name string, questions int, reference, candidate noul, edits ...func(int, *record.Attempt)) string {
	t.Helper()
	var out strings.Builder
	lines := []any{record.Header{
		Format: record.Format, Version: record.Version, Run: "run",
		Settings:  record.Settings{Repeat: 1, Loads: []record.Load{record.Serial}, Drift: true},
		Workloads: []record.Workload{{Name: "w", Digest: "d", Items: questions}},
		Targets:   []record.Target{{Name: "fp32", Price: cost.Price{Hourly: 3.6}}, {Name: name, Server: map[string]string{"guard": "bf16"}}},
	}}
	for which, answer := range []noul{reference, candidate} {
		for i := range questions {
			a := record.Attempt{
				Key:     record.Key{Workload: "w", Target: []string{"fp32", name}[which], Load: record.Serial, Item: strconv.Itoa(i)},
				Options: []string{"false", "true"}, ClientMS: 101, Resident: int64(2-which) * 1e9,
			}
			if i%2 == 0 {
				a.Expected = new("true")
			}
			p := answer(i)
			a.Reply = record.Reply{
				Outcome: record.Valid, Answers: []string{strconv.FormatBool(p > 0.5)}, Probabilities: []float64{1 - p, p}, ServerMS: new(100 / float64(1+3*which)),
			}
			if which == 1 && i%10 == 0 {
				a.Rechecked = new(1.0)
			}
			if p < 0 {
				a.Reply = record.Reply{Outcome: record.ServiceError}
			}
			for _, edit := range edits {
				edit(i, &a)
			}
			lines = append(lines, a)
		}
	}
	for _, line := range lines {
		if err := json.NewEncoder(&out).Encode(line); err != nil {
			t.Fatal(err)
		}
	}
	return saveText(t, "drift.jsonl", out.String())
}

// first gives p to the first n questions, and rest to the others.
func first(n int, p, rest float64) noul {
	return func(i int) float64 {
		if i < n {
			return p
		}
		return rest
	}
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		questions            int
		reference, candidate noul
		want, sharpened      string
	}{
		"3 of 1,000 changed":     {1000, first(0, 0, 0.515), first(3, 0.495, 0.515), faithful, faithful},
		"4 of 1,000 changed":     {1000, first(0, 0, 0.515), first(4, 0.495, 0.515), notFaithful, notFaithful},
		"ties may change":        {1000, first(50, 0.507, 0.6), first(50, 0.499, 0.6), faithful, notFaithful},
		"mean move 0.009":        {1000, first(0, 0, 0.6), first(0, 0, 0.609), faithful, notFaithful},
		"mean move 0.011":        {1000, first(0, 0, 0.6), first(0, 0, 0.611), notFaithful, notFaithful},
		"9 large moves":          {1000, first(0, 0, 0.6), first(9, 0.8, 0.6), faithful, faithful},
		"11 large moves":         {1000, first(0, 0, 0.6), first(11, 0.8, 0.6), notFaithful, notFaithful},
		"too few":                {999, first(0, 0, 0.6), first(0, 0, 0.6), noVerdict, noVerdict},
		"a quarter unsure":       {1000, first(250, 0.8, 0.99), first(250, 0.8, 0.99), faithful, faithful},
		"too easy":               {1000, first(249, 0.6, 0.99), first(249, 0.6, 0.99), noVerdict, noVerdict},
		"the candidate failed":   {1100, first(0, 0, 0.6), first(1, -1, 0.6), noVerdict, noVerdict},
		"both refused a request": {1100, first(1, -1, 0.6), first(1, -1, 0.6), faithful, faithful},
	} {
		loaded, err := Load([]string{saveDrift(t, "int8", c.questions, c.reference, c.candidate)}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		d := loaded.summary.Sections[0].Results[1].Drift
		if d.AsAnswered.Verdict != c.want || d.Sharpened.Verdict != c.sharpened {
			t.Errorf("%s: %q and %q, want %q and %q", name, d.AsAnswered.Verdict, d.Sharpened.Verdict, c.want, c.sharpened)
		}
	}
}

func TestCopiesOfAQuestionCountOnce(t *testing.T) {
	copiesFrom := func(n int) func(int, *record.Attempt) {
		return func(i int, a *record.Attempt) { a.Digest = strconv.Itoa(min(i, n-1)) }
	}
	noDigest := func(int, *record.Attempt) {}
	same, varied := first(0, 0, 0.6123456), func(i int) float64 { return 0.6 + float64(i)/77777 }
	for name, c := range map[string]struct {
		requests             int
		reference, candidate noul
		edit                 func(int, *record.Attempt)
		want                 string
	}{
		"one question":          {1000, varied, varied, copiesFrom(1), "No verdict on int8: it takes 1,000 distinct questions, and there are 1."},
		"one copy":              {1000, varied, varied, copiesFrom(999), "and there are 999."},
		"equal answers":         {1000, same, same, copiesFrom(1000), "Faithful to fp32: int8."},
		"copies hide no change": {2000, first(0, 0, 0.515), first(4, 0.495, 0.515), copiesFrom(1000), "Not faithful: int8."},
		"an old file of copies": {1000, same, same, noDigest, "repeat an earlier one: 999."},
		"an old file":           {1000, varied, varied, noDigest, "Faithful to fp32: int8."},
	} {
		t.Run(name, func(t *testing.T) {
			wantText(t, render(t, load(t, Options{}, saveDrift(t, "int8", c.requests, c.reference, c.candidate, c.edit)), "table"), c.want)
		})
	}
}

func TestDriftInEveryFormat(t *testing.T) {
	loaded, err := Load([]string{saveDrift(t, "<b>\x1b|", 20, first(0, 0, 0.6), first(2, 0.4, 0.6))}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	wants := map[string][]string{
		"table": {
			"same answer (changed) - 90.00% (2)", "mean move - 0.0200", "largest move - 0.2000", "accuracy (labelled) 100.0% (10) 90.0% (10)",
			"accuracy (answered) 100.0% (10) 90.0% (10)",
			"run again by the guard - 10.0%", "server speed 1.00× 4.00×", "resident memory 2.0 GB 1.0 GB", "at 100% use $0.1000 unknown",
			"it takes 1,000 distinct questions, and there are 20",
		},
		"markdown": {`| figure | fp32 | \<b\>\\x1b\| |`},
		"json":     {`"drift_reference": "fp32"`, `"clear_changed": 2`, `"within_limits": false`},
		"html":     {"How far probabilities move", "Drift against latency", "<th><span>&lt;b&gt;\\x1b|</span></th>"},
	}
	for _, format := range formats {
		var out strings.Builder
		if err := loaded.Write(&out, format); err != nil || strings.Contains(out.String(), "\x1b") || strings.Contains(out.String(), "NaN") {
			t.Fatalf("%s: %v\n%s", format, err, &out)
		}
		for _, want := range wants[format] {
			if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
				t.Errorf("%s lacks %q:\n%s", format, want, &out)
			}
		}
		if format == "csv" {
			rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
			if err != nil || rows[2][slices.Index(rows[0], "mean_move")] != "0.02" || rows[2][slices.Index(rows[0], "resident_bytes")] != "1000000000" {
				t.Errorf("csv: %v\n%s", err, &out)
			}
		}
	}
}
