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
	"gavel/target/endpoint"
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
			a.Reply = endpoint.Reply{
				Outcome: endpoint.Valid, Answers: []string{strconv.FormatBool(p > 0.5)}, Probabilities: []float64{1 - p, p}, ServerMS: new(100 / float64(1+3*which)),
			}
			if which == 1 && i%10 == 0 {
				a.Rechecked = new(1.0)
			}
			if p < 0 {
				a.Reply = endpoint.Reply{Outcome: endpoint.ServiceError}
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
		want                 string
	}{
		"3 of 1,000 changed":     {1000, first(0, 0, 0.515), first(3, 0.495, 0.515), faithful},
		"4 of 1,000 changed":     {1000, first(0, 0, 0.515), first(4, 0.495, 0.515), notFaithful},
		"ties may change":        {1000, first(50, 0.503, 0.6), first(50, 0.499, 0.6), faithful},
		"no tie once sharpened":  {1000, first(50, 0.507, 0.6), first(50, 0.499, 0.6), notFaithful},
		"mean move 0.005":        {1000, first(0, 0, 0.6), first(0, 0, 0.605), faithful},
		"mean move 0.009":        {1000, first(0, 0, 0.6), first(0, 0, 0.609), notFaithful},
		"mean move 0.011":        {1000, first(0, 0, 0.6), first(0, 0, 0.611), notFaithful},
		"9 large moves":          {1000, first(0, 0, 0.6), first(9, 0.8, 0.6), faithful},
		"11 large moves":         {1000, first(0, 0, 0.6), first(11, 0.8, 0.6), notFaithful},
		"too few":                {999, first(0, 0, 0.6), first(0, 0, 0.6), noVerdict},
		"a quarter unsure":       {1000, first(250, 0.8, 0.99), first(250, 0.8, 0.99), faithful},
		"too easy":               {1000, first(249, 0.6, 0.99), first(249, 0.6, 0.99), noVerdict},
		"the candidate failed":   {1100, first(0, 0, 0.6), first(1, -1, 0.6), noVerdict},
		"both refused a request": {1100, first(1, -1, 0.6), first(1, -1, 0.6), faithful},
	} {
		loaded, err := Load([]string{saveDrift(t, "int8", c.questions, c.reference, c.candidate)}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		d := loaded.sections()[0].Results[1].Drift
		if d.Verdict != c.want {
			t.Errorf("%s: %q, want %q", name, d.Verdict, c.want)
		}
		onlySharpened := name == "no tie once sharpened" || name == "mean move 0.009"
		checkEqual(t, []any{name, c.want != notFaithful || onlySharpened}, []any{name, d.AsAnswered.WithinLimits})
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
		"equal answers":         {1000, same, same, copiesFrom(1000), "Verdict against fp32: Faithful: int8."},
		"copies hide no change": {2000, first(0, 0, 0.515), first(4, 0.495, 0.515), copiesFrom(1000), "Not faithful: int8 (over the limits as answered)."},
		"an old file of copies": {1000, same, same, noDigest, "repeat an earlier one: 999."},
		"an old file":           {1000, varied, varied, noDigest, "Verdict against fp32: Faithful: int8."},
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

// A mean move of 0.009 is within the limit as answered, and twice that at temperature 0.5.
func TestOneVerdictCoversBothTemperatures(t *testing.T) {
	r := load(t, Options{}, saveDrift(t, "int8", 1000, first(0, 0, 0.6), first(0, 0, 0.609)))
	for _, format := range []string{"table", "markdown", "html"} {
		wantText(t, render(t, r, format), "Not faithful: int8 (over the limits at temperature 0.5).")
	}
	checkEqual(t, 1, strings.Count(render(t, r, "table"), "verdict"))
	wantText(t, render(t, r, "table"), "verdict - not faithful")
	// The reference has the other.
	checkEqual(t, 2, strings.Count(render(t, r, "json"), `"verdict"`))
	wantText(t, render(t, r, "json"), `"verdict": "not faithful"`)
	checkEqual(t, 1, strings.Count(render(t, r, "csv"), "verdict"))
	checkEqual(t, []string{"not faithful"}, csvCells(t, r, "verdict")[1])
}

func TestOnlyTheSideThatRoundsIsNamed(t *testing.T) {
	rounded, exact := first(0, 0, 0.6123), first(0, 0, 0.6123456)
	for _, c := range []struct {
		reference, candidate noul
		fp32, b              int
	}{{rounded, exact, 1, 0}, {exact, rounded, 0, 1}, {rounded, rounded, 1, 1}, {exact, exact, 0, 0}} {
		text := render(t, load(t, Options{}, saveDrift(t, "b", 5, c.reference, c.candidate)), "table")
		checkEqual(t, []int{c.fp32, c.b}, []int{strings.Count(text, "fp32 rounds"), strings.Count(text, "b rounds")})
	}
}
