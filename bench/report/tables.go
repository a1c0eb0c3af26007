package report

import (
	"cmp"
	"fmt"

	"gavel/internal/plain"
	"gavel/internal/stats"
	"gavel/target/cost"
)

func accuracyRow(p *part, r *result) {
	s, words := r.section, r.section.terms
	title := "Attempts"
	if s.has(hasAccuracy) {
		title = capital(words.accuracy) + ", over all attempts and over those answered"
	}
	t := p.rowOf(r, title)
	t.count("attempts", r.Attempts)
	if s.has(func(r *result) bool { return r.Unlabelled > 0 && r.Accuracy != nil }) {
		t.count(words.item+"s with no label", r.Unlabelled)
	}
	if s.ByQuestion() {
		t.addOptional("labelled questions", known(r.Accuracy, func(a accuracy) string { return plain.Count(a.Of) }))
	}
	t.addOptional(words.right, known(r.Accuracy, accuracy.right))
	t.addOptional(words.accuracy, known(r.Accuracy, accuracy.percent))
	t.addOptional("95% interval", known(r.Accuracy, accuracy.interval))
	t.addOptional("of answered", known(r.Answered, accuracy.withCount))
	t.addOptional("of sure", known(r.Sure, accuracy.withCount))
	t.addOptional("whole "+words.item+"s", known(r.AllRight, accuracy.withCount))
	t.addOptional("hard", known(r.Hard, accuracy.withCount))
	if s.has(hasFallback) {
		t.percent("sent on", orZero(r.Fallback).Questions)
	}
	t.count("service errors", r.ServiceErrors)
	t.count("429s", r.RateLimited)
	t.count("bad format", r.BadFormat)
	t.add("cut", known(r.Cut, plain.Count))
	t.addOptional("changed on repeat", known(r.Changed, plain.Count))
}

func pairedRow(p *part, r *result) {
	v, item := r.Versus, r.section.terms.item
	if v == nil {
		return
	}
	t := p.rowOf(r, capital(item)+" by "+item)
	t.text("against", v.First)
	t.count(item+"s", v.Shared)
	t.count("other answer", v.Different)
	t.maskIf(v.P == nil, none)
	t.count("better", v.Better)
	t.count("worse", v.Worse)
	t.add("exact p", known(v.P, pValue))
}

func speedRow(p *part, r *result) {
	t := p.rowOf(r, "Speed, as means over valid replies")
	t.add("input tokens", known(r.InputTokens, func(tokens float64) string { return plain.Number(tokens, 1) }))
	t.add("client ms", known(r.Client, mean))
	t.add("server ms", known(r.Server, mean))
	t.add("overhead ms", known(r.Overhead, mean))
	t.add("replies/s", known(r.Throughput, figure))
	if r.section.has(func(r *result) bool { return r.Versus != nil }) {
		t.add("client speed", known(speed(r.peers()[0].Client, r.Client), times))
		t.add("server speed", known(speed(r.peers()[0].Server, r.Server), times))
	}
}

func latencyRow(p *part, r *result) {
	t := p.rowOf(r, "Latency, in ms")
	t.add("client median", known(r.Client, median))
	t.add("client p95", known(r.Client, p95))
	t.add("client p99", known(r.Client, p99))
	t.add("server median", known(r.Server, median))
	t.add("server p95", known(r.Server, p95))
	t.add("server p99", known(r.Server, p99))
}

// pricesOf has one blank price where the cost is unknown, so that the result still gets a row.
func pricesOf(r *result) []per1000 { return cmp.Or(r.Cost, &charges{Per1000: []per1000{{}}}).Per1000 }

func costRows(p *part, r *result) {
	for _, price := range pricesOf(r) {
		t := p.rowOf(r, "Cost")
		t.text("basis", cmp.Or(orZero(r.Cost).Basis, none))
		t.add("utilization", price.shownUtilization())
		t.maskIf(r.Cost == nil, unknown)
		t.add("per 1,000 attempts", plain.Dollars(price.Attempts))
		t.add("per 1,000 "+r.section.terms.right, orNone(price.Right, plain.Dollars))
		t.add("this run", dollars(orZero(r.Total)/cmp.Or(price.Utilization, 1)))
	}
}

func monthlyRows(p *part, r *result) {
	requests := r.section.options.Monthly
	if requests == 0 {
		return
	}
	for _, price := range pricesOf(r) {
		t := p.rowOf(r, "Monthly bill for "+plain.Number(requests, 0)+" requests")
		t.add("utilization at most", price.shownUtilization())
		t.add("machines", known(price.Monthly, cost.Bill.MachineCount))
		t.add("a month", known(price.Monthly, cost.Bill.Amount))
	}
}

func calibrationRow(p *part, r *result) {
	if r.section.has(hasCalibration) {
		title := "Calibration, and " + r.section.terms.accuracy + " (of so many answers) above a confidence"
		p.rowOf(r, title).calibration(r.Calibration)
	}
}

func (t *table) calibration(of *stats.Calibration) {
	c := cmp.Or(of, &stats.Calibration{Above: make([]stats.Above, len(stats.Thresholds))})
	t.maskIf(of == nil, unknown)
	t.add("ECE", threeDecimals(c.ECE))
	t.add("Brier", threeDecimals(c.Brier))
	for i, above := range c.Above {
		show := func(share float64) string { return accuracy{Share: share, Of: above.Count}.withCount() }
		t.add(fmt.Sprintf("p ≥ %g", stats.Thresholds[i]), orNone(above.Accuracy, show))
	}
	t.mask = ""
}

func confusionRows(p *part, r *result) {
	if r.section.ByQuestion() {
		return
	}
	for _, c := range r.Confusions {
		p.rowOf(r, "Commonest confusions").confusion(r.section.terms.expected, "answered", c)
	}
}

func (t *table) confusion(expected, answered string, c confusion) {
	t.text(expected, c.Expected)
	t.text(answered, c.Answered)
	t.count("times", c.Count)
}
