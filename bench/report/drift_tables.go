package report

import (
	"cmp"
	"fmt"
	"slices"

	"gavel/bench/internal/plot"
	"gavel/internal/machine"
	"gavel/internal/plain"
	"gavel/internal/stats"
)

func isUnfaithful(r *result) bool { return orZero(r.Drift).Verdict == notFaithful }

func (s *section) verdicts(results []*result) finding {
	f := finding{Title: "Verdict against " + s.Reference}
	var drifted []string
	var unjudged []*result
	for _, r := range results {
		switch {
		case r == s.reference:
		case orZero(r.Drift).Verdict == faithful:
			f.Leaders = append(f.Leaders, r.Target)
		case isUnfaithful(r):
			drifted = append(drifted, r.Target+" ("+r.Drift.Reason+")")
		default:
			unjudged = append(unjudged, r)
		}
	}
	if f.Leaders != nil {
		f.Text.add("Faithful: %s.", series(f.Leaders))
	}
	if drifted != nil {
		f.Text.add("Not faithful: %s.", series(drifted))
	}
	reason := func(r *result) string { return cmp.Or(orZero(r.Drift).Reason, "there are no probabilities to compare") }
	for _, alike := range groupBy(unjudged, reason) {
		f.Text.add("No verdict on %s: %s.", series(targetsOf(alike)), reason(alike[0]))
	}
	return f
}

// columnOf begins a result's column, in a table that sets them side by side.
func (p *part) columnOf(r *result, title string) *table {
	t := p.rowOf(r, title)
	t.sideways = "figure"
	return t
}

func movesRow(p *part, r *result) { p.columnOf(r, "Drift").moves(r, orZero(r.Drift).AsAnswered) }

func sharpenedRow(p *part, r *result) {
	p.columnOf(r, fmt.Sprintf("Drift at temperature %g", sharpTemperature)).moves(r, orZero(r.Drift).Sharpened)
}

func (t *table) moves(r *result, m moves) {
	t.maskIf(r.Drift == nil, unknown)
	t.count("questions", m.Questions)
	t.percent(fmt.Sprintf("reference's top under %g", stats.Sure), ratio(m.Unsure, m.Questions))
	t.maskIf(r == r.section.reference, none)
	t.drift(m.Drift)
	t.add("logit error, rms", known(m.LogitRMS, fourDecimals))
}

func (t *table) drift(d stats.Drift) {
	t.add("same answer (changed)", sameAnswers(d.Changed, d.Questions))
	t.add("the same, ties left out", sameAnswers(d.ClearChanged, d.Clear))
	t.add("mean move", fourDecimals(d.MeanMove))
	t.add("p99 move", fourDecimals(d.P99Move))
	t.add("largest move", fourDecimals(d.LargestMove))
}

func sameAnswers(changed, of int) string {
	if of == 0 {
		return none
	}
	return fmt.Sprintf("%.2f%% (%s)", 100*ratio(of-changed, of), plain.Count(changed))
}

func verdictRow(p *part, r *result) {
	t := p.columnOf(r, "Over both temperatures")
	t.maskIf(r == r.section.reference, none)
	t.add("verdict", cmp.Or(orZero(r.Drift).Verdict, unknown))
}

func precisionRow(p *part, r *result) {
	s, word := r.section, r.section.terms.accuracy
	t := p.columnOf(r, capital(word)+", speed, memory and cost")
	t.count("failed requests", r.Attempts-r.Valid)
	if s.has(hasAccuracy) {
		t.add(word+" (labelled)", known(r.Accuracy, accuracy.withCount))
		t.add(word+" (answered)", known(r.Answered, accuracy.withCount))
	}
	if s.has(func(r *result) bool { return r.Rechecked != nil }) {
		t.add("run again by the guard", orNone(r.Rechecked, percent))
	}
	t.add("input tokens", known(r.InputTokens, figure))
	t.add("client ms, mean", known(r.Client, mean))
	t.add("server ms, mean", known(r.Server, mean))
	t.add("server ms, p99", known(r.Server, p99))
	t.add("server speed", known(speed(s.reference.Server, r.Server), times))
	t.add("resident memory", known(r.Resident, machine.Size))
	if !s.has(isMachine) {
		t.add("cost per 1,000", costScale(0).shown(r))
	}
	for i, utilization := range utilizationsOf(s.Results) {
		t.add("cost per 1,000 at "+utilization+" use", costScale(i).shown(r))
	}
}

// movePercentiles draws them from the median up.
func movePercentiles(c *chart, results []*result) {
	const steps = 100
	c.Caption = "As answered. The dashed line is the limit for the 99th percentile."
	largest := slices.Max(each(results, func(r *result) float64 { return r.Drift.AsAnswered.LargestMove }))
	x := plot.Linear("percentile of the questions", 0.5, 1, plain.Percent)
	p := c.plot(x, plot.Linear("move", 0, max(largest, maxP99Move), tick))
	p.Level("diagonal", maxP99Move)
	for _, r := range results {
		moves := r.Drift.AsAnswered.Moves
		var points []plot.Point
		for step := range steps + 1 {
			share := ratio(steps+step, 2*steps)
			points = append(points, plot.Point{X: share, Y: moves[int(share*float64(len(moves)-1))]})
		}
		p.Curve("curve "+r.class, points...)
		c.explain(r, r.Target)
	}
}

func driftByLatency(c *chart, results []*result) {
	c.Caption = "As answered. The dashed line is the limit for the mean move."
	latencies := each(results, meanScale.figure)
	moves := each(results, func(r *result) float64 { return r.Drift.AsAnswered.MeanMove })
	y := plot.Linear("mean move", 0, max(slices.Max(moves), maxMeanMove), tick)
	p := c.plot(plot.Fit("mean client latency, ms", latencies, tick), y)
	p.Level("diagonal", maxMeanMove)
	for i, r := range results {
		tip := fmt.Sprintf("%s: %s at %s ms", r.Target, tick(moves[i]), tick(latencies[i]))
		p.Mark(r.class, tip, plot.Point{X: latencies[i], Y: moves[i]}, 4.5)
		c.explain(r, r.Target)
	}
}
