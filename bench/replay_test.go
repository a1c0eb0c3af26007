package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"gavel/bench/report"
	"gavel/bench/workload"
	"gavel/internal/testutil"
	"gavel/target/cost"
)

// replayConfig has a log of 40 answered calls of 1,000 tokens each, and 3 failed ones. The target takes
// 10 ms, and gives the logged answer but for every fourth call, of which it is unsure.
func replayConfig(t *testing.T, model string) (Config, *fake) {
	f := &fake{handle: func(w http.ResponseWriter, c call, _ int) {
		answer := `"a","probabilities":{"a":0.95,"b":0.05}`
		if strings.HasSuffix(c.state, " 0") {
			answer = `"b","probabilities":{"a":0.4,"b":0.6}`
		}
		fmt.Fprintf(w, `{"answers":{"team":{"choice":%s}},"x_timing":{"tokenize_ms":1,"inference_ms":9}}`, answer)
	}}
	var log strings.Builder
	for i := range 43 {
		response := fmt.Sprintf(`{"model":%q,"answers":{"team":{"choice":"a"}},"usage":{"input_tokens":1000}}`, model)
		if i >= 40 {
			response = `{"detail":"overloaded"}`
		}
		fmt.Fprintf(&log, `{"request_id":"r-%d","http":{"in":{"state":"call %[1]d %d","questions":`+
			`{"team":{"type":"choice","instructions":"Which?","criteria":["a","b"]}}},"out":%q}}`+"\n", i, i%4, response)
	}
	c := f.config(t, 0, "x")
	c.Workloads[0] = strings.Replace(c.Workloads[0], "rows.csv", "calls.jsonl", 1)
	c.Question, c.RequestKey, c.ResponseKey = "", "http.in", "http.out"
	c.Targets[0].Price = cost.Price{Hourly: 3.6}
	write(t, c.Workloads[0], log.String())
	return c, f
}

func TestALogIsReplayedBesideItsBill(t *testing.T) {
	c, f := replayConfig(t, "jev-1.2")
	runAndWant(t, c, map[string]any{"0.accuracy.right": 30, "0.accuracy.of": 40, "0.total_dollars": 0.0004})
	checkEqual(t, 41, len(f.calls))
	for _, format := range []string{"table", "markdown", "html"} {
		text := strings.NewReplacer(`\`, "", "&#39;", "'").Replace(rendered(t, c.Out, format, report.Options{Monthly: 1e6}))
		// 40,000 tokens at $0.042 a million, and 0.4 s at a tenth of a cent a second.
		wantText(t, text, "Agreement", "x is at 75.0%", "The log's 40 calls came to $0.0017",
			"On x they cost $0.00040 at 100% use and $0.0040 at 10% use.", "Left out: 3 failed calls.", "log $42.00",
			"x, falling back on log below 0.6001, is at 100.0%")
		if strings.Contains(strings.ToLower(text), "accura") {
			t.Errorf("the %s speaks of accuracy:\n%s", format, text)
		}
	}
	wantText(t, rendered(t, c.Out, "json", report.Options{}), `"measure": "agreement"`, `"failed_calls": 3`, `"dollars": 0.00168`)
	wantText(t, rendered(t, c.Out, "csv", report.Options{}), "calls.jsonl,log,", ",agreement,")

	var wrong strings.Builder
	rendered(t, c.Out, "table", report.Options{WrongRows: &wrong})
	checkEqual(t, 11, strings.Count(wrong.String(), "\n"))
	wantText(t, wrong.String(), "\nr-36,team,a,b,0.6000,,x,calls.jsonl\n")
}

func TestASampleOfALogHasTheWholeLogsBill(t *testing.T) {
	c, _ := replayConfig(t, "other-model")
	c.Limit = 5
	if err := Drift(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	wantText(t, rendered(t, c.Out, "table", report.Options{}), "agreement (labelled)",
		"The log's bill is unknown; add --price log,", "At hosted Jev's price, its 40 calls would come to $0.0017.")
	priced := report.Options{Prices: map[string]cost.Price{"log": {Input: 50}}}
	wantText(t, rendered(t, c.Out, "table", priced), "The log's 40 calls came to $2.00", "On x they cost $0.00040 at")
}

func TestASmallerSampleOfALogIsTheStartOfALargerOne(t *testing.T) {
	c, _ := replayConfig(t, "jev")
	ids := func(limit int) (ids []string) {
		c.Limit = limit
		for _, item := range testutil.Must(workload.Open(t.Context(), c.Workloads[0], c.Options)).Items(0) {
			ids = append(ids, item.ID)
		}
		return ids
	}
	all := ids(0)
	for _, limit := range []int{1, 3, 20, 39} {
		checkEqual(t, all[:limit], ids(limit))
	}
}
