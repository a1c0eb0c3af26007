package report

import (
	"slices"
	"strings"
	"testing"

	"gavel/bench/internal/record"
	"gavel/target/cost"
	"gavel/target/endpoint"
)

func cascadeOf(t *testing.T, f *fixture, options Options) *cascade {
	t.Helper()
	cascades := load(t, options, f.save(t)).sections()[0].Cascades
	if len(cascades) != 1 {
		t.Fatalf("there are %d cascades", len(cascades))
	}
	return cascades[0]
}

// checkingItems of tickets are the latter half of Python's
// sorted(range(40), key=lambda i: hashlib.sha256(str(i).encode()).digest()).
var checkingItems = []int{2, 5, 6, 7, 14, 15, 16, 19, 20, 22, 24, 25, 31, 32, 33, 34, 35, 36, 37, 38}

func TestTheCascadeIsPriced(t *testing.T) {
	f := tickets("team")
	// The unsure rows are the long ones: 10 of 5,000 tokens and 30 of 1,000.
	for i := range 40 {
		if f.attempts[40+i].InputTokens = new(1000.0); i%4 == 0 {
			f.attempts[40+i].InputTokens = new(5000.0)
		}
	}
	options := Options{Monthly: 3e7}
	c := cascadeOf(t, f, options)
	checkEqual(t, []any{"small", "large", "large", new(0.6001), 20, 20}, []any{c.First, c.Fallback, c.Better, c.Threshold, c.Chosen.Rows, c.Checked.Rows})
	checkEqual(t, []int{50, 50, 60, 60}, []int{c.Curve[0].Accuracy.Right, c.Curve[60].Accuracy.Right, c.Curve[61].Accuracy.Right, c.Curve[100].Accuracy.Right})
	checkEqual(t, []float64{0.125, 0.25}, []float64{c.Curve[70].Questions, c.Curve[70].Requests})
	// small takes 300,000 s a month at $2,628 a machine, and large $1.25 for each 1,000 rows.
	checkEqual(t, []per1000{
		{1, 1.26, new(0.84), &cost.Bill{Dollars: 40_128, Machines: 1}},
		{0.1, 1.35, new(0.9), &cost.Bill{Dollars: 42_756, Machines: 2}},
	}, c.Curve[70].Per1000)

	r := load(t, options, f.save(t))
	for _, format := range []string{"table", "markdown", "html", "json"} {
		wantText(t, render(t, r, format), "small, falling back on large below 0.6001, is at 100.0% against 100.0% for large alone",
			"That is on 20 rows; 20 others chose the threshold", "It costs at most", "requests: small ")
	}
	wantText(t, render(t, r, "table"), "0.7 100.0% 94.0 to 100.0% 12.5% 25.0% $1.2600 $40,128.00 1 $1.3500 $42,756.00 2",
		"small $2,628.00 with 1 machine; large $60,000.00", "small 10% 2 $5,256.00")
	wantText(t, render(t, r, "html"), "Cascade: accuracy against the threshold", "Cascade: cost against the threshold")
	checkEqual(t, []string{"large", "0.6001", "1", "5256", "2"},
		csvCells(t, r, "cascade_fallback", "cascade_threshold", "cascade_accuracy", "usd_a_month_at_0.1", "machines_at_0.1")[0])
}

func TestTheRowsThatCheckAThresholdDoNotChooseIt(t *testing.T) {
	f := tickets("team")
	for _, i := range checkingItems {
		f.attempts[i].Answers[0], f.attempts[i].Probabilities = "b", []float64{0.3, 0.7, 0}
	}
	c := cascadeOf(t, f, Options{})
	checkEqual(t, []any{new(0.6001), 0, 20, 0.0}, []any{c.Threshold, c.Chosen.Behind, c.Checked.Behind, c.Checked.Questions})
	wantText(t, c.Text, "that loss is unlikely to be chance (p < 0.001).")
}

func TestACascadeFailsAsTheServerDoes(t *testing.T) {
	f := tickets("team")
	// The fallback fails on a row that small gets right, and small fails on another.
	f.attempts[41].Reply, f.attempts[3].Reply = endpoint.Reply{Outcome: endpoint.ServiceError}, endpoint.Reply{Outcome: endpoint.ServiceError}
	last := cascadeOf(t, f, Options{}).Curve[100]
	checkEqual(t, []any{59, 0.975}, []any{last.Accuracy.Right, last.Requests})
}

func TestWhichTargetsMakeACascade(t *testing.T) {
	f := tickets("team")
	slices.Reverse(f.targets)
	checkEqual(t, "small", cascadeOf(t, f, Options{}).First)
	wantText(t, cascadeOf(t, f, Options{Prices: map[string]cost.Price{"large": {Input: 0.001}}}).Text, "None is needed, as large is both cheaper and more accurate")
	wantText(t, cascadeOf(t, f, Options{Monthly: 1000}).Text, "A month is $2,628", "It saves nothing")

	unpriced := Options{Prices: map[string]cost.Price{"large": {}}, Monthly: 1000}
	wantText(t, render(t, load(t, unpriced, f.save(t)), "html"), "small, falling back on large below 0.6001", "Its cost is unknown", "requests sent on against the threshold")

	var certain, chat fixture
	certain.add("small", cost.Price{}, strings.Repeat("b", 20), endpoint.Reply{Probabilities: []float64{0, 1, 0}})
	certain.add("large", cost.Price{}, strings.Repeat("a", 20), endpoint.Reply{})
	for _, format := range []string{"table", "html"} {
		wantText(t, render(t, load(t, Options{}, certain.save(t)), format), "No threshold lets small")
	}
	chat.add("small", cost.Price{}, strings.Repeat("b", 20), endpoint.Reply{})
	chat.add("large", cost.Price{}, strings.Repeat("a", 20), endpoint.Reply{Probabilities: []float64{1, 0, 0}})
	checkEqual(t, 0, len(load(t, Options{}, chat.save(t)).sections()[0].Cascades))

	// Copies of one request cannot both choose and check.
	few := certain
	for i := range few.attempts {
		few.attempts[i].Digest = "same"
	}
	wantText(t, render(t, load(t, Options{}, few.save(t)), "table"), "A cascade is priced from 20 different labelled rows")
}

// chartsOfCascade returns the page's part that has them.
func chartsOfCascade(t *testing.T, f *fixture) string {
	_, charts, _ := strings.Cut(render(t, load(t, Options{}, f.save(t)), "html"), "Cascade: accuracy against")
	charts, _, _ = strings.Cut(charts, "Reliability of")
	return charts
}

func TestTheCascadesChartsAgreeWithItsText(t *testing.T) {
	f := tickets("team")
	holding := chartsOfCascade(t, f)
	checkEqual(t, []int{2, 2}, []int{strings.Count(holding, "<circle"), strings.Count(holding, ">threshold 0.6001</text>")})

	for _, i := range checkingItems {
		f.attempts[i].Answers[0], f.attempts[i].Probabilities = "b", []float64{0.3, 0.7, 0}
	}
	rejected := chartsOfCascade(t, f)
	checkEqual(t, []int{2, 0}, []int{strings.Count(rejected, "<svg"), strings.Count(rejected, "<circle")})
}

func TestTheCascadesFindingLeadsWithWhatHolds(t *testing.T) {
	wantStart := func(c *cascade, want string) {
		t.Helper()
		if !strings.HasPrefix(string(c.Text), want) {
			t.Errorf("%q does not start with %q", c.Text, want)
		}
	}
	f := tickets("team")
	wantStart(cascadeOf(t, f, Options{}), "small, falling back on large below 0.6001, is at 100.0% against 100.0%")
	wantStart(cascadeOf(t, f, Options{Monthly: 1000}), "It saves nothing at this monthly volume.")
	for _, i := range checkingItems {
		f.attempts[i].Answers[0], f.attempts[i].Probabilities = "b", []float64{0.3, 0.7, 0}
	}
	wantStart(cascadeOf(t, f, Options{}), "No threshold was shown to keep the accuracy of large.")
}

// A trained head brings a threshold for each question, by which a server falls back.
func TestTheCascadeIsPricedAtFittedThresholds(t *testing.T) {
	f := tickets("team")
	f.edit("small", func(i int, a *record.Attempt) {
		a.Notes = []endpoint.Note{{Threshold: 0.7, Unsure: i%4 == 0}, {Threshold: 0.5}}
	})
	// 10 of 80 questions, in a quarter of the requests, at $2 for 1,000.
	wantText(t, render(t, load(t, Options{}, f.save(t)), "table"), "as fitted 100.0% 94.0 to 100.0% 12.5% 25.0% $0.5100",
		"At its own fitted thresholds, small sends on 12.5% of all questions, and the two are at 100.0%, for at most $0.5100",
		"of sure", "83.3% (60) 100.0% (50)")
}
