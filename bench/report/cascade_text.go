package report

import (
	"fmt"
	"slices"
	"strings"

	"gavel/internal/plain"
	"gavel/internal/stats"
	"gavel/target/cost"
)

// shownThresholds are the rows of the cascade's table.
var shownThresholds = []float64{0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99}

// asFitted stands in a table for the thresholds that a calibration or a trained head brings.
const asFitted = "as fitted"

// explain leads with what the rows that did not choose the threshold show.
func (c *cascade) explain() string {
	if !c.isNeeded() {
		return fmt.Sprintf("None is needed, as %s is both cheaper and more accurate than %s.", c.First, c.Fallback)
	}
	aim := "keep the accuracy of " + c.Better
	if c.first.terms == agreementTerms {
		aim = "give every answer of the log"
	}
	var sentences []string
	switch {
	case c.Threshold == nil:
		sentences = []string{fmt.Sprintf("No threshold lets %s, falling back on %s, %s.", c.First, c.Fallback, aim)}
	case !c.Holds:
		h := c.Checked
		sentences = []string{fmt.Sprintf("No threshold was shown to %s. With %s first, the one chosen on %s rows "+
			"gives %s against %s on the other %s, and that loss %s.", aim, c.First, plain.Count(c.Chosen.Rows),
			percent(h.Accuracy.Share), percent(h.Better.Share), plain.Count(h.Rows), chance(h.P))}
	default:
		sentences = c.explainThreshold()
	}
	if f := c.Fitted; f != nil {
		text := fmt.Sprintf("At its own fitted thresholds, %s sends on %s of all questions, and the two are at %s",
			c.First, percent(f.Questions), percent(f.Accuracy.Share))
		if f.Per1000 != nil {
			text += ", for " + c.describePrice(*f)
		}
		sentences = append(sentences, text+".")
	}
	return strings.Join(sentences, " ")
}

func (c *cascade) explainThreshold() (sentences []string) {
	h := c.Checked
	subject := fmt.Sprintf("%s, falling back on %s below %s,", c.First, c.Fallback, tick(*c.Threshold))
	if *c.Threshold == 0 {
		subject = c.First + " alone, with a threshold of 0,"
	}
	sentences = append(sentences, fmt.Sprintf("%s is at %s against %s for %s alone, and sends on %s of the questions. "+
		"That is on %s rows; %s others chose the threshold.", subject, percent(h.Accuracy.Share),
		percent(h.Better.Share), c.Better, percent(h.Questions), plain.Count(h.Rows), plain.Count(c.Chosen.Rows)))
	if h.loses() {
		sentences = append(sentences, "The loss "+chance(h.P)+".")
	}
	if h.Per1000 == nil {
		return append(sentences, "Its cost is unknown until both targets have one.")
	}
	own, alone := h.Per1000[0], c.better.Cost.at(0)
	// least is the cost with nothing sent on.
	cascade, single, least := own.Attempts, alone.Attempts, c.first.Cost.at(0).Attempts
	sentences = append(sentences,
		fmt.Sprintf("It costs %s, against %s.", c.describePrice(h.operatingPoint), plain.Dollars(alone.Attempts)))
	volume := ""
	if own.Monthly != nil {
		volume = " at this monthly volume"
		cascade, single, least = own.Monthly.Dollars, alone.Monthly.Dollars, c.first.Cost.at(0).Monthly.Dollars
		sentences = append(sentences,
			fmt.Sprintf("A month is %s, against %s.", describeBill(*own.Monthly), describeBill(*alone.Monthly)))
	}
	switch {
	case cascade < single:
		return sentences
	case c.costIsUpperBound() && least < single:
		return append([]string{"It may save nothing" + volume + "."}, sentences...)
	}
	return append([]string{"It saves nothing" + volume + "."}, sentences...)
}

// costIsUpperBound is true where a request with one of its questions sent on is charged as if all were.
func (c *cascade) costIsUpperBound() bool {
	return slices.ContainsFunc(c.requests, func(r stats.Request) bool { return len(r.Relays) > 1 })
}

func (c *cascade) describePrice(p operatingPoint) string {
	price := plain.Dollars(p.Per1000[0].Attempts) + " per 1,000 attempts" + atUse(p.Per1000[0])
	if c.costIsUpperBound() {
		return "at most " + price
	}
	return price
}

func describeBill(b cost.Bill) string {
	switch b.Machines {
	case 0:
		return b.Amount()
	case 1:
		return b.Amount() + " with 1 machine"
	default:
		return b.Amount() + " with " + b.MachineCount() + " machines"
	}
}

func (s *section) cascadeTables() (tables []table) {
	for _, c := range where(s.Cascades, (*cascade).isNeeded) {
		tables = append(tables, c.curveTable(s), c.checkTable())
	}
	return tables
}

func (c *cascade) curveTable(s *section) table {
	t := table{
		Title:  fmt.Sprintf("Cascade from %s to %s, over all rows", s.label(c.first), c.Fallback),
		Header: append([]string{"threshold"}, c.header()...), TextColumns: 1,
	}
	thresholds := slices.Clone(shownThresholds)
	if c.Holds {
		thresholds = slices.Compact(slices.Sorted(slices.Values(append(thresholds, *c.Threshold))))
	}
	for _, threshold := range thresholds {
		t.Rows = append(t.Rows, append([]string{tick(threshold)}, c.at(c.requests, threshold).cells()...))
	}
	if c.Fitted != nil {
		t.Rows = append(t.Rows, append([]string{asFitted}, c.Fitted.cells()...))
	}
	alone := operatingPoint{Accuracy: *c.fallback.Accuracy, Questions: 1, Requests: 1}
	for i := range c.Curve[0].Per1000 {
		alone.Per1000 = append(alone.Per1000, c.fallback.Cost.at(i))
	}
	t.Rows = append(t.Rows, append([]string{c.Fallback + " alone"}, alone.cells()...))
	return t
}

func (c *cascade) checkTable() table {
	if c.Threshold == nil {
		return table{}
	}
	row := func(name string, h *half) []string {
		return slices.Concat([]string{name + " " + plain.Count(h.Rows), percent(h.Better.Share)}, h.cells())
	}
	title := "The cascade at " + tick(*c.Threshold)
	if !c.Holds {
		title += ", which does not hold"
	}
	return table{
		Title:  title,
		Header: append([]string{"rows", c.Better + " alone"}, c.header()...), TextColumns: 1,
		Rows: [][]string{row("chosen on", c.Chosen), row("checked on", c.Checked)},
	}
}

// header names the cells of an operating point.
func (c *cascade) header() []string {
	header := []string{c.first.terms.accuracy, "95% interval", "questions sent on", "requests sent on"}
	for _, p := range c.Curve[0].Per1000 {
		header = append(header, "per 1,000"+atUse(p))
		if p.Monthly != nil {
			header = append(header, "a month"+atUse(p), "machines")
		}
	}
	return header
}

func (p operatingPoint) cells() []string {
	cells := []string{percent(p.Accuracy.Share), p.Accuracy.interval(), percent(p.Questions), percent(p.Requests)}
	for _, priced := range p.Per1000 {
		cells = append(cells, plain.Dollars(priced.Attempts))
		if priced.Monthly != nil {
			cells = append(cells, priced.Monthly.Amount(), priced.Monthly.MachineCount())
		}
	}
	return cells
}

func atUse(p per1000) string {
	if p.Utilization == 0 {
		return ""
	}
	return " at " + plain.Percent(p.Utilization) + " use"
}
