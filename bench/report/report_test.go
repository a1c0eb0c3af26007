package report

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/bench/internal/record"
	"gavel/target/cost"
	"gavel/target/endpoint"
)

const version1 = "testdata/version1.jsonl"

var formats = []string{"table", "markdown", "csv", "json", "html"}

// fixture is a run whose right answer is always "a".
type fixture struct {
	name     string
	targets  []record.Target
	load     record.Load
	attempts []record.Attempt
	// workload, if set, replaces the one question with the options a, b and c.
	workload *record.Workload
	drift    bool
}

// add gives a target one attempt for each letter: an answer, or "-" for a failure.
func (f *fixture) add(target string, price cost.Price, answers string, reply endpoint.Reply) {
	if !slices.ContainsFunc(f.targets, func(t record.Target) bool { return t.Name == target }) {
		f.targets = append(f.targets, record.Target{Name: target, Price: price})
	}
	for repeat, pass := range strings.Fields(answers) {
		for i, answer := range pass {
			a := record.Attempt{
				Key:     record.Key{Workload: "w", Target: target, Load: cmp.Or(f.load, record.Serial), Repeat: repeat, Item: strconv.Itoa(i)},
				StartMS: float64(i) * 250, ClientMS: 500, Expected: new("a"), Reply: reply,
			}
			if a.Outcome, a.Answers = endpoint.Valid, []string{string(answer)}; answer == '-' {
				a.Reply = endpoint.Reply{Outcome: endpoint.ServiceError, Error: target}
			}
			f.attempts = append(f.attempts, a)
		}
	}
}

func (f *fixture) save(t *testing.T) string {
	t.Helper()
	workloads := []record.Workload{*cmp.Or(f.workload, &record.Workload{Name: "w", Digest: "d", Items: 4, Options: []string{"a", "b", "c"}})}
	lines := []any{record.Header{
		Format: record.Format, Version: record.Version, Run: f.name, Targets: f.targets,
		Settings:  record.Settings{Repeat: 1, Loads: []record.Load{cmp.Or(f.load, record.Serial)}, Drift: f.drift},
		Workloads: workloads,
	}}
	for _, a := range f.attempts {
		lines = append(lines, a)
	}
	var out strings.Builder
	for _, line := range lines {
		if err := json.NewEncoder(&out).Encode(line); err != nil {
			t.Fatal(err)
		}
	}
	return saveText(t, f.name+".jsonl", out.String())
}

func saveText(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, options Options, paths ...string) *Report {
	t.Helper()
	r, err := Load(paths, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *Report) sections() []*section { return r.content.(*summary).Sections }

func render(t *testing.T, r *Report, format string) string {
	t.Helper()
	var out strings.Builder
	if err := r.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// wantText looks for each part, whatever the spacing.
func wantText[Text ~string](t *testing.T, text Text, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(string(text)), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// csvCells returns the named columns of every row.
func csvCells(t *testing.T, r *Report, names ...string) (cells [][]string) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(render(t, r, "csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		var named []string
		for _, name := range names {
			named = append(named, row[slices.Index(rows[0], name)])
		}
		cells = append(cells, named)
	}
	return cells
}

func checkEqual(t *testing.T, want, got any) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateApprox(1e-6, 0)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The figures are those of aimultiple.com/agentic-rag; the interval is SciPy's.
func TestArticleArithmetic(t *testing.T) {
	var f fixture
	allRight := strings.Repeat("a", 243)
	for name, ms := range map[string]float64{"a100": 473.4, "m4": 200.6} {
		price, _ := cost.Preset(name)
		f.add(name, price, allRight, endpoint.Reply{ServerMS: &ms})
	}
	jev, _ := cost.Preset("jev")
	f.add("jev", jev, allRight, endpoint.Reply{InputTokens: new(194_882.0 / 243)})
	f.add("llm", cost.Price{}, strings.Repeat("a", 211)+strings.Repeat("-", 19)+strings.Repeat("b", 13), endpoint.Reply{})
	wantText(t, render(t, load(t, Options{}, f.save(t)), "table"),
		"a100 server time 100% $0.1250", "a100 server time 10% $1.2503",
		"m4 server time 100% $0.0141", "m4 server time 10% $0.1405", "€5.28, about $6.05",
		"jev tokens - $0.0337", "llm - - unknown unknown",
		"llm 243 211 86.8% 82.0 to 90.5% 94.2% (224) 19 0 0 unknown",
		"m4 is cheaper than jev from 7,487 decisions an hour", "a100 is cheaper than jev at no volume",
	)
}

func TestPairedTestRepeatsAndConfusions(t *testing.T) {
	var f fixture
	f.add("first", cost.Price{}, "aaaaaaab aaaaaaab", endpoint.Reply{ServerMS: new(300.0)})
	f.add("second", cost.Price{}, "bbbc-aaa bbbc-baa", endpoint.Reply{ServerMS: new(100.0), Cut: new(true)})
	results := load(t, Options{}, f.save(t)).sections()[0].Results
	// Of seven unequal questions, one or fewer go one way in 16 of 128 cases.
	checkEqual(t, &versus{First: "first", ClientSpeed: new(1.0), ServerSpeed: new(3.0), Shared: 8, Different: 5, Better: 1, Worse: 6, P: new(0.125)}, results[1].Versus)
	checkEqual(t, []*int{new(0), new(1), nil, new(14)}, []*int{results[0].Changed, results[1].Changed, results[0].Cut, results[1].Cut})
	checkEqual(t, []confusion{{"a", "b", 7}, {"a", "c", 2}}, results[1].Confusions)

	once := fixture{}
	once.add("first", cost.Price{}, "aaaaaaab", endpoint.Reply{})
	single := load(t, Options{}, once.save(t)).sections()[0].Results[0]
	if single.Accuracy.Low != results[0].Accuracy.Low || single.Changed != nil {
		t.Error("a repeat narrowed the interval, or one pass claims to know of changes")
	}
}

func TestCostBases(t *testing.T) {
	f := fixture{load: record.Load{Concurrency: 2}}
	machine, api := cost.Price{Hourly: 3.6}, cost.Price{Input: 2, Output: 10}
	tokens := endpoint.Reply{InputTokens: new(100.0), OutputTokens: new(30.0)}
	f.add("overlapping", machine, "aabb", endpoint.Reply{ServerMS: new(499.0)})
	f.add("tokens", api, "aab-", tokens)
	tokens.Charge = new(0.002)
	f.add("charged", api, "bbbb", tokens)
	f.add("silent", api, "aaaa", endpoint.Reply{})
	var got []*charges
	for _, r := range load(t, Options{Utilizations: []float64{0.5}}, f.save(t)).sections()[0].Results {
		got = append(got, r.Cost)
	}
	checkEqual(t, []*charges{
		// Four replies in 1.25 s, at a tenth of a cent a second.
		{byThroughput, 0.3125, []per1000{{0.5, 0.625, new(1.25), nil}}},
		{byTokens, 0, []per1000{{0, 0.375, new(0.75), nil}}},
		{byCharge, 0, []per1000{{0, 2, nil, nil}}},
		nil,
	}, got)
}

func TestFilesOfSeveralMachines(t *testing.T) {
	a100, m4 := fixture{name: "a100"}, fixture{name: "m4"}
	a100.add("kev", cost.Price{}, "aaab", endpoint.Reply{ServerMS: new(360.0)})
	m4.add("kev", cost.Price{}, "ab", endpoint.Reply{ServerMS: new(720.0)})
	paths := []string{a100.save(t), m4.save(t), version1}
	r := load(t, Options{Prices: map[string]cost.Price{"kev (m4)": {Hourly: 1}}}, paths...)
	wantText(t, render(t, r, "table"), "kev (m4) kev (a100) 2 1 0 1 1", "0.50×", "kev (m4) is incomplete: 2 of 4", "kev (m4) server time 100% $0.2000 $0.4000")
	checkEqual(t, 2, len(r.sections()))

	if _, err := Load([]string{paths[0], paths[0]}, Options{}); err == nil {
		t.Error("one run was counted twice")
	}
	if _, err := Load(paths, Options{Prices: map[string]cost.Price{"typo": {Hourly: 1}}}); err == nil {
		t.Error("a price for no target was accepted")
	}
}

// The expected figures were counted from the file with Python.
func TestVersion1StillOpens(t *testing.T) {
	original, err := os.ReadFile(version1)
	if err != nil {
		t.Fatal(err)
	}
	resaved := saveText(t, "version1.jsonl", "\uFEFF"+strings.ReplaceAll(string(original), "\n", "\r\n")+"\r\n")
	r := load(t, Options{}, version1)
	var got [][]float64
	for _, result := range r.sections()[0].Results[:3] {
		got = append(got, []float64{float64(result.Attempts), float64(result.Valid), float64(result.Accuracy.Right), result.Client.Mean})
	}
	checkEqual(t, [][]float64{{16, 16, 16, 10.1485}, {16, 15, 15, 22.4088}, {16, 13, 11, 97.949154}}, got)
	for _, format := range formats {
		checkEqual(t, render(t, r, format), render(t, load(t, Options{}, resaved), format))
	}

	page := render(t, r, "html")
	wantText(t, page, "Accuracy against cost", "Accuracy against latency", "Client beside server latency",
		"Cost against utilization", "Reliability", "Unknown for mock-chat.", "At 2 in flight")
	checkEqual(t, 10, strings.Count(page, "<svg"))
	for _, outside := range []string{"src=", "href=", "url(", "@import", "<script"} {
		if strings.Contains(page, outside) {
			t.Errorf("the page is not self-contained: it has %s", outside)
		}
	}
}

func TestDamagedFilesNameTheLine(t *testing.T) {
	var f fixture
	f.add("x", cost.Price{}, "ab", endpoint.Reply{})
	whole, _ := os.ReadFile(f.save(t))
	lines := strings.SplitAfter(string(whole), "\n")
	for want, text := range map[string]string{
		"is empty":                          "",
		"line 1: this is not a result file": "text,label\n",
		"line 1: the format has version 5":  strings.Replace(lines[0], `"version":4`, `"version":5`, 1),
		"line 2: a damaged attempt":         lines[0] + lines[1][:30] + "\n" + lines[2],
		"recorded twice":                    lines[0] + lines[1] + lines[1],
		"not one of the options":            lines[0] + strings.Replace(lines[1], `["a"]`, `[]`, 1),
		"probabilities do not fit":          lines[0] + strings.Replace(lines[1], `["a"]`, `["a"],"probabilities":[1]`, 1),
		"no run has a repeat -1":            lines[0] + strings.Replace(lines[1], `"repeat":0`, `"repeat":-1`, 1),
		"its answer is not one":             lines[0] + strings.Replace(lines[1], `"answers":["a"]`, `"answers":["z"],"options":["a","z"]`, 1),
		"does not list":                     lines[0] + strings.Replace(lines[1], `"x"`, `"y"`, 1),
	} {
		if _, err := Load([]string{saveText(t, "r.jsonl", text)}, Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	torn := load(t, Options{}, saveText(t, "r.jsonl", lines[0]+lines[1]+lines[2][:30]))
	wantText(t, render(t, torn, "table"), "1 of 4 attempts", "unfinished last line is left out")
}

func TestNothingKnownGivesNoNonsense(t *testing.T) {
	var f fixture
	f.add("dead", cost.Price{Hourly: 1}, "----", endpoint.Reply{})
	f.add("unstarted", cost.Price{Input: 1}, "", endpoint.Reply{})
	f.add("free", cost.Price{}, "bbbb", endpoint.Reply{Charge: new(0.0), ServerMS: new(0.0)})
	r := load(t, Options{}, f.save(t))
	for _, format := range formats {
		if text := render(t, r, format); strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
			t.Errorf("%s:\n%s", format, text)
		}
	}
	wantText(t, render(t, r, "table"), "dead unknown unknown unknown unknown 0.00")
}

func TestUsersTextStaysText(t *testing.T) {
	var f fixture
	f.add("=1+1|<img src=x>\x1b[2J\n*b* _i_ db_01", cost.Price{Hourly: 1}, "aab-", endpoint.Reply{ServerMS: new(1.0), Probabilities: []float64{0.5, 0.5, 0}})
	r := load(t, Options{}, f.save(t))
	for _, format := range formats {
		if text := render(t, r, format); strings.Contains(text, "\x1b") || strings.Contains(text, "\n*b*") {
			t.Errorf("%s passes control characters on", format)
		}
	}
	if page := render(t, r, "html"); strings.Contains(page, "<img") || !strings.Contains(page, "&lt;img src=x&gt;") {
		t.Error("HTML in a name is not escaped")
	}
	wantText(t, render(t, r, "markdown"), `| =1+1\|\<img src=x\>\\x1b\[2J\\n\*b\* \_i\_ db_01 |`)

	rows, err := csv.NewReader(strings.NewReader(render(t, r, "csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	cell := func(name string) string { return rows[1][slices.Index(rows[0], name)] }
	checkEqual(t, []string{"'=1+1", "0.5", "499", ""}, []string{cell("target")[:5], cell("accuracy"), cell("overhead_mean_ms"), cell("cut")})
}

func TestAStoredLocalTargetWithBothPricesCostsItsRent(t *testing.T) {
	var f fixture
	f.add("local", cost.Price{Hourly: 3.6, Input: 0.042}, "aaaa", endpoint.Reply{ServerMS: new(100.0), InputTokens: new(355.0)})
	if got := load(t, Options{Utilizations: []float64{1}}, f.save(t)).sections()[0].Results[0].Cost; got.Basis != byServerTime || math.Abs(got.Per1000[0].Attempts-0.1) > 1e-12 {
		t.Errorf("got %+v", got)
	}
}
