package report

import (
	"fmt"
	"slices"

	"gavel/internal/plain"
	"gavel/target/cost"
)

// shownThresholds are the rows of the cascade's table.
var shownThresholds = []float64{0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99}

// asFitted stands in a table for the thresholds that a calibration or a trained head brings.
const asFitted = "as fitted"

// explain leads with what the rows that did not choose the threshold show.
func (c *cascade) explain() {
	aim := "keep the accuracy of " + c.Better
	if c.first.section.Log != nil {
		aim = "give every answer of the log"
	}
	switch h := c.Checked; {
	case !c.isNeeded():
		c.Text.add("None is needed, as %s is both cheaper and more accurate than %s.", c.First, c.Fallback)
		return
	case c.Threshold == nil:
		c.Text.add("No threshold lets %s, falling back on %s, %s.", c.First, c.Fallback, aim)
	case !c.Holds:
		c.Text.add("No threshold was shown to %s. With %s first, the one chosen on %s rows gives %s against %s "+
			"on the other %s, and that loss %s.", aim, c.First, plain.Count(c.Chosen.Rows),
			h.Accuracy.percent(), h.Better.percent(), plain.Count(h.Rows), chance(h.P))
	default:
		c.explainThreshold(h)
	}
	if f := c.Fitted; f != nil {
		outcome := f.Accuracy.percent()
		if f.Per1000 != nil {
			outcome += ", for " + c.describePrice(f.Per1000[0])
		}
		c.Text.add("At its own fitted thresholds, %s sends on %s of all questions, and the two are at %s.",
			c.First, percent(f.Questions), outcome)
	}
}

func (c *cascade) explainThreshold(h *half) {
	if h.Per1000 != nil {
		c.warnOfNoSaving(h.Per1000[0])
	}
	if *c.Threshold == 0 {
		c.Text.add("%s alone, with a threshold of 0,", c.First)
	} else {
		c.Text.add("%s, falling back on %s below %s,", c.First, c.Fallback, tick(*c.Threshold))
	}
	c.Text.add("is at %s against %s for %s alone, and sends on %s of the questions.",
		h.Accuracy.percent(), h.Better.percent(), c.Better, percent(h.Questions))
	c.Text.add("That is on %s rows; %s others chose the threshold.", plain.Count(h.Rows), plain.Count(c.Chosen.Rows))
	if h.loses() {
		c.Text.add("The loss %s.", chance(h.P))
	}
	if h.Per1000 == nil {
		c.Text.add("Its cost is unknown until both targets have one.")
		return
	}
	own, alone := h.Per1000[0], c.better.Cost.at(0)
	c.Text.add("It costs %s, against %s.", c.describePrice(own), plain.Dollars(alone.Attempts))
	if own.Monthly != nil {
		c.Text.add("A month is %s, against %s.", describeBill(*own.Monthly), describeBill(*alone.Monthly))
	}
}

func (c *cascade) warnOfNoSaving(own per1000) {
	volume, amount := "", func(p per1000) float64 { return p.Attempts }
	if own.Monthly != nil {
		volume, amount = " at this monthly volume", func(p per1000) float64 { return p.Monthly.Dollars }
	}
	switch alone := amount(c.better.Cost.at(0)); {
	case amount(own) < alone:
	case c.costIsUpperBound() && amount(c.first.Cost.at(0)) < alone:
		c.Text.add("It may save nothing%s.", volume)
	default:
		c.Text.add("It saves nothing%s.", volume)
	}
}

// costIsUpperBound is true where a request with one of its questions sent on is charged as if all were.
func (c *cascade) costIsUpperBound() bool {
	return slices.ContainsFunc(c.rows, func(r sharedRow) bool { return len(r.Relays) > 1 })
}

func (c *cascade) describePrice(p per1000) string {
	price := plain.Dollars(p.Attempts) + " per 1,000 attempts" + p.atUse()
	if c.costIsUpperBound() {
		return "at most " + price
	}
	return price
}

// withThreshold adds the chosen one, but only if the finding stands by it.
func (c *cascade) withThreshold(thresholds []float64) []float64 {
	if !c.Holds {
		return thresholds
	}
	return slices.Compact(slices.Sorted(slices.Values(append([]float64{*c.Threshold}, thresholds...))))
}

func (c *cascade) tabulate(p *part) {
	title := fmt.Sprintf("Cascade from %s to %s, over all rows", c.first.label, c.Fallback)
	for _, threshold := range c.withThreshold(shownThresholds) {
		c.fill(p.row(title, "threshold", tick(threshold)), c.at(c.rows, threshold))
	}
	if c.Fitted != nil {
		c.fill(p.row(title, "threshold", asFitted), *c.Fitted)
	}
	alone := operatingPoint{Accuracy: *c.fallback.Accuracy, Questions: 1, Requests: 1}
	for i := range c.Curve[0].Per1000 {
		alone.Per1000 = append(alone.Per1000, c.fallback.Cost.at(i))
	}
	c.fill(p.row(title, "threshold", c.Fallback+" alone"), alone)

	if c.Threshold == nil {
		return
	}
	title = "The cascade at " + tick(*c.Threshold)
	if !c.Holds {
		title += ", which does not hold"
	}
	for i, h := range []*half{c.Chosen, c.Checked} {
		t := p.row(title, "rows", []string{"chosen on ", "checked on "}[i]+plain.Count(h.Rows))
		t.percent(c.Better+" alone", h.Better.Share)
		c.fill(t, h.operatingPoint)
	}
}

func (c *cascade) fill(t *table, p operatingPoint) {
	t.accuracy(c.first.section.terms.accuracy, p.Accuracy)
	t.percent("questions sent on", p.Questions)
	t.percent("requests sent on", p.Requests)
	for _, price := range p.Per1000 {
		t.add("per 1,000"+price.atUse(), plain.Dollars(price.Attempts))
		t.monthly(price.atUse(), price.Monthly)
	}
}

func (t *table) monthly(atUse string, bill *cost.Bill) {
	if bill != nil {
		t.add("a month"+atUse, bill.Amount())
		t.add("machines", bill.MachineCount())
	}
}

// charts draw accuracy and cost against the threshold. Without costs, the share that is sent on stands in.
func (c *cascade) charts() []*chart {
	thresholds := c.withThreshold(each(c.Curve, func(p operatingPoint) float64 { return p.Threshold }))
	curve := each(thresholds, func(threshold float64) operatingPoint { return c.at(c.rows, threshold) })
	look := thresholdChart{
		caption: "Over all rows. No threshold is marked, as none was shown to hold.", thresholds: thresholds,
		cascade:  legendEntry{c.first.class, c.First + ", then " + c.Fallback},
		fallback: legendEntry{c.fallback.class, c.Fallback + " alone"},
	}
	if c.Holds {
		look.caption = "Over all rows. The finding is over the half that did not choose the threshold."
		look.chosen = c.Threshold
	}
	word := c.first.section.terms.accuracy
	shares := each(curve, func(p operatingPoint) float64 { return p.Accuracy.Share })
	right := look.draw("Cascade: "+word, word, plain.Percent, shares, c.fallback.Accuracy.Share)

	look.fromZero = true
	if curve[0].Per1000 == nil {
		sent := each(curve, func(p operatingPoint) float64 { return p.Requests })
		return []*chart{right, look.draw("Cascade: requests sent on", "requests sent on", plain.Percent, sent, 1)}
	}
	axis := "cost per 1,000 attempts" + curve[0].Per1000[0].atUse()
	prices := each(curve, func(p operatingPoint) float64 { return p.Per1000[0].Attempts })
	return []*chart{right, look.draw("Cascade: cost", axis, dollarTick, prices, c.fallback.Cost.at(0).Attempts)}
}
