package report

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"gavel/bench/internal/record"
	"gavel/target/cost"
	"gavel/target/endpoint"
)

// edit changes the attempts of one target.
func (f *fixture) edit(target string, change func(i int, a *record.Attempt)) {
	n := 0
	for i := range f.attempts {
		if f.attempts[i].Target == target {
			change(n, &f.attempts[i])
			n++
		}
	}
}

func (f *fixture) time(target string, ms ...float64) {
	f.edit(target, func(i int, a *record.Attempt) { a.ClientMS = ms[i%len(ms)] })
}

func (f *fixture) findings(t *testing.T) (accuracy, speed, price finding) {
	t.Helper()
	all := load(t, Options{}, f.save(t)).sections()[0].Findings
	return all[0], all[1], all[2]
}

// A split of n to 0 has p = 2 ÷ 2ⁿ.
func TestMostAccurate(t *testing.T) {
	for want, answers := range map[string][]string{
		"x is at 75.0%. The 95% interval is 30.1 to 95.4%.":                                                                         {"aaab"},
		"No clear leader. y is at 100.0%, against 37.5% for x. The gap could be chance (p = 0.062).":                                {"bbbbbaaa", "aaaaaaaa"},
		"x, at 100.0%, against 25.0% for y. The gap is unlikely to be chance (p = 0.031).":                                          {"aaaaaaaa", "bbbbbbaa"},
		"No clear leader. x is at 100.0%, against 0.0% for y. The gap could be chance, as they share too few questions for a test.": {"aaaa aaaa aaaa", "bbbb bbbb bbbb"},
		"x and y are level, at 50.0%.": {"aabb", "bbaa"},
		"x and z are level, at 100.0%. The gap from x to y is unlikely to be chance (p = 0.031).": {"aaaaaa", "bbbbbb", "aaaaaa"},
		"No clear leader. x is at 100.0%, against 87.5% for z. The gap to z could be chance (p = 1). " +
			"The gap to y is unlikely to be chance (p = 0.0078).": {"aaaaaaaa", "bbbbbbbb", "aaaaaaab"},
		"No clear leader. x is at 87.5%, against 75.0% for y. The gap could be chance (p = 1). " +
			"Over answered requests alone, y leads, at 100.0% against 87.5%.": {"aaaaaaab", "aaaaaa--"},
		// y stopped early, after the questions that x gets wrong.
		"No clear leader. x is at 80.0%, against 75.0% for y. The gap goes the other way when they are compared question by question (p = 0.031).": {
			"bbbbbbbb" + strings.Repeat("a", 32), "aaaaaabb"},
	} {
		var f fixture
		for i, each := range answers {
			f.add(string("xyz"[i]), cost.Price{}, each, endpoint.Reply{})
		}
		got, _, _ := f.findings(t)
		checkEqual(t, want, string(got.Text))
	}
}

func TestFindingsWithoutLabelsPricesOrReplies(t *testing.T) {
	var f fixture
	f.add("x", cost.Price{}, "aaaa", endpoint.Reply{})
	f.add("dead", cost.Price{Hourly: 1}, "----", endpoint.Reply{})
	for i := range f.attempts {
		f.attempts[i].Expected = nil
	}
	accuracy, speed, price := f.findings(t)
	checkEqual(t, []prose{
		"Unknown, as no question that was asked has a label.", "x is at 500.0 ms for the median reply. Unknown for dead.",
		"Unknown, as no target has both a price and a reply to apply it to.",
	}, []prose{accuracy.Text, speed.Text, price.Text})
}

func TestMedianAgainstMean(t *testing.T) {
	var f fixture
	f.add("spiky", cost.Price{}, "aaaaaaaaaa", endpoint.Reply{})
	f.add("steady", cost.Price{}, "aaaaaaaaaa", endpoint.Reply{})
	f.time("spiky", 10, 10, 10, 10, 10, 10, 10, 10, 10, 910)
	f.time("steady", 20)
	const why = "By the mean, steady is the fastest, at 20.0 ms against 100.0 ms for spiky. " +
		"A few extreme replies move a mean but not a median: spiky took 10.0 to 910.0 ms, and steady took 20.0 to 20.0 ms."
	_, speed, _ := f.findings(t)
	// One or none of ten goes one way in 22 of 1,024 cases.
	checkEqual(t, finding{record.Serial, "Fastest", []string{"spiky"}, new(22.0 / 1024),
		"spiky, at 10.0 ms for the median reply, against 20.0 ms for steady. The gap is unlikely to be chance (p = 0.021). " + why}, speed)
	// The finding and both charts have it.
	checkEqual(t, 3, strings.Count(render(t, load(t, Options{}, f.save(t)), "html"), why))

	f.time("spiky", 10)
	checkEqual(t, 0, strings.Count(render(t, load(t, Options{}, f.save(t)), "html"), "By the mean"))
}

func TestCheapest(t *testing.T) {
	var f fixture
	f.add("machine", cost.Price{Hourly: 3.6}, "aaaabbbb", endpoint.Reply{ServerMS: new(100.0)})
	f.add("api", cost.Price{}, "aaaaaaaa", endpoint.Reply{Charge: new(0.0005)})
	f.add("unpriced", cost.Price{}, "aaaaaaaa", endpoint.Reply{})
	_, _, price := f.findings(t)
	checkEqual(t, "machine, at $0.1000 per 1,000 attempts, against $0.5000 for api. The gap is unlikely to be chance (p < 0.001). "+
		"Machines are at 100% utilization. At 10%, api is the cheapest, at $0.5000 against $1.0000. "+
		"machine is less accurate than api, at 50.0% against 100.0%. Unknown for unpriced.", string(price.Text))

	// One dear reply makes the whole gap, and alone has t = 1 on 7 degrees of freedom.
	f.edit("api", func(i int, a *record.Attempt) { a.Charge = new([]float64{0.01, 0.0001}[min(i, 1)]) })
	_, _, price = f.findings(t)
	wantText(t, price.Text, "The gap could be chance (p = 0.35).")

	loaded := fixture{load: record.Load{Concurrency: 2}}
	loaded.add("machine", cost.Price{Hourly: 3.6}, "aaaaaaaa", endpoint.Reply{})
	loaded.add("api", cost.Price{}, "aaaaaaaa", endpoint.Reply{Charge: new(0.0005)})
	_, _, price = loaded.findings(t)
	wantText(t, price.Text, "The gap cannot be tested")
}

func TestEveryFormatOpensWithTheFindingsOfEveryWorkload(t *testing.T) {
	f := fixture{name: "other"}
	f.add("x", cost.Price{}, "aaab", endpoint.Reply{})
	r := load(t, Options{}, version1, f.save(t))
	for _, format := range []string{"table", "markdown", "html"} {
		opening, _, _ := strings.Cut(render(t, r, format), "Accuracy, over all")
		opening, _, _ = strings.Cut(opening, "<svg")
		wantText(t, opening, "bird: 8 questions, 1 in flight", "bird: 8 questions, 2 in flight", "Most accurate", "Fastest", "Cheapest", "x is at 75.0%")
	}
	wantText(t, render(t, r, "json"), `"title": "Most accurate", "leaders": [ "mock-machine" ]`)
}

func TestFailuresAndBreakEvenInEveryFormat(t *testing.T) {
	var f fixture
	f.add("machine", cost.Price{Hourly: 3.6}, "aab-----", endpoint.Reply{ServerMS: new(100.0), Model: "small"})
	f.add("api", cost.Price{}, "aaaaaaaa", endpoint.Reply{Charge: new(0.0005)})
	r := load(t, Options{}, f.save(t))
	const warning = "From there, machine is the cheaper but the less accurate, at 25.0% against 100.0%. That gap is unlikely to be chance."
	for _, format := range []string{"table", "markdown", "html"} {
		wantText(t, render(t, r, format), "of answered", "66.7% (3)", warning)
	}
	wantText(t, render(t, r, "json"), `"accuracy": { "right": 2, "of": 8,`, `"accuracy_answered": { "right": 2, "of": 3,`, `"less_accurate": "machine"`)
	rows, err := csv.NewReader(strings.NewReader(render(t, r, "csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	cell := func(name string) string { return rows[1][slices.Index(rows[0], name)] }
	checkEqual(t, []string{"0.25", "3", "0.66666667", "small"}, []string{cell("accuracy"), cell("answered"), cell("accuracy_answered"), cell("models")})
	wantText(t, cell("break_even"), warning)
}

func TestBreakEvenWarnsOnlyOfTheCheaperSide(t *testing.T) {
	for _, c := range []struct {
		hourly             float64
		machine, api, want string
	}{
		{3.6, "aaaa", "aaab", "utilization). Below that, api is the cheaper but the less accurate, at 75.0% against 100.0%."},
		{360, "aaaa", "aaab", "serves 36,000. api is the cheaper but the less accurate"},
		{360, "aaab", "aaaa", "serves 36,000. =="},
		{3.6, "aaab", "baaa", "utilization). =="},
	} {
		var f fixture
		f.add("machine", cost.Price{Hourly: c.hourly}, c.machine, endpoint.Reply{ServerMS: new(100.0)})
		f.add("api", cost.Price{}, c.api, endpoint.Reply{Charge: new(0.0005)})
		wantText(t, render(t, load(t, Options{}, f.save(t)), "table"), c.want)
	}
}

func TestTargetsAreLabelledWithTheModelThatAnswered(t *testing.T) {
	f := fixture{targets: []record.Target{
		{Name: "local", Source: "folder", Model: "jev-latest"},
		{Name: "dead", Source: "folder", Model: "jev-latest"},
		{Name: "remote", Source: "http://127.0.0.1:8008", Model: "jev-latest"},
	}}
	f.add("local", cost.Price{}, "aaaa", endpoint.Reply{Model: "small"})
	f.add("dead", cost.Price{}, "----", endpoint.Reply{})
	f.add("remote", cost.Price{}, "aaaa", endpoint.Reply{Model: "large"})
	wantText(t, render(t, load(t, Options{}, f.save(t)), "table"),
		"- local: folder, model small - dead: folder - remote: http://127.0.0.1:8008, model large, asked for jev-latest")
}
