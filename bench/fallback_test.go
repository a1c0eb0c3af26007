package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"gavel/bench/report"
	"gavel/target/cost"
)

// sendingOn is a server that marks its answers to the first three of ten rows.
func sendingOn(mark, header string) *fake {
	return &fake{handle: func(w http.ResponseWriter, c call, _ int) {
		own := ""
		if c.state < "text 3" {
			own = mark
			w.Header().Set("X-Gavel-Fallback", header)
		}
		fmt.Fprintf(w, `{"answers":{"answer":{"choice":"a"%s}},"x_timing":{"tokenize_ms":1,"inference_ms":9}}`, own)
	}}
}

func TestAServersFallbackIsReportedAndNotPricedAway(t *testing.T) {
	for name, f := range map[string]*fake{
		"answered":   sendingOn(`,"x_answered_by":"big"`, "answered=1"),
		"failed":     sendingOn(`,"x_fallback_error":"no reply"`, "timeout=1"),
		"strict Jev": sendingOn("", "answered=1"),
	} {
		t.Run(name, func(t *testing.T) {
			c := f.config(t, 10, "x")
			c.Targets[0].Price = cost.Price{Hourly: 0.1}
			runAndWant(t, c, map[string]any{"0.fallback.questions_sent_on": 0.3, "0.cost": nil, "0.total_dollars": nil})
			for _, format := range []string{"table", "markdown", "html"} {
				text := rendered(t, c.Out, format, report.Options{Monthly: 1000})
				wantText(t, text, "x sent 30.0% of its questions on to")
				if strings.Contains(text, "$0.000") || strings.Contains(text, "$73") {
					t.Errorf("the %s has a price:\n%s", format, text)
				}
			}
			wantText(t, rendered(t, c.Out, "csv", report.Options{}), ",questions_sent_on", ",0.3")
			if name == "answered" {
				wantText(t, read(t, c.Out), `answered_by":"big"`)
			}
		})
	}
}

func TestNoCapOnCostHoldsBehindAFallback(t *testing.T) {
	c := sendingOn(`,"x_answered_by":"big"`, "answered=1").config(t, 10, "x")
	c.Targets[0].Price, c.MaxCost = cost.Price{Hourly: 0.1}, 5
	wantError(t, Run(t.Context(), c), "--max-cost cannot be kept")
}
