package report

import (
	"fmt"
	"slices"
	"strings"

	"gavel/internal/plain"
	"gavel/target/cost"
)

// shownThresholds are the rows of the cascade's table.
var shownThresholds = []float64{0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99}

func (c *cascade) explain() string {
	if c.Threshold == nil {
		return fmt.Sprintf("No threshold lets %s, falling back on %s, keep the accuracy of %s.", c.First, c.Fallback, c.Better)
	}
	h := c.Checked
	opening := fmt.Sprintf("%s, falling back on %s below %s, is the cheapest that keeps the accuracy of %s on %s rows.",
		c.First, c.Fallback, tick(*c.Threshold), c.Better, plain.Count(c.Chosen.Rows))
	switch {
	case c.better == c.first:
		return fmt.Sprintf("None is needed, as %s is both cheaper and more accurate than %s.", c.First, c.Fallback)
	case *c.Threshold == 0:
		opening = fmt.Sprintf("%s alone, with a threshold of 0, keeps the accuracy of %s on %s rows.", c.First, c.Better, plain.Count(c.Chosen.Rows))
	}
	sentences := []string{opening, fmt.Sprintf("On the other %s it sends on %s of the questions, and is %s right against %s.",
		plain.Count(h.Rows), percent(h.Questions), percent(h.Accuracy.Share), percent(h.Better.Share))}
	if h.Accuracy.Right < h.Better.Right && h.P < significance && h.Behind > h.Ahead {
		sentences = append(sentences, "That loss "+beyondChance+pValues([]float64{h.P})+", so the threshold does not hold.")
	} else if h.Accuracy.Right < h.Better.Right {
		sentences = append(sentences, "That loss "+byChance+pValues([]float64{h.P})+".")
	}
	return strings.Join(append(sentences, c.explainCost()...), " ")
}

func (c *cascade) explainCost() []string {
	if c.Checked.Per1000 == nil {
		return []string{"Its cost is unknown until both targets have one."}
	}
	own, alone := c.Checked.Per1000[0], c.better.Cost.at(0)
	compare := func(ours, theirs string, saves bool) string {
		if saves {
			return fmt.Sprintf("%s, against %s.", ours, theirs)
		}
		return fmt.Sprintf("%s, against %s, so it saves nothing.", ours, theirs)
	}
	price := plain.Dollars(own.Attempts) + " per 1,000 attempts"
	if own.Utilization > 0 {
		price += " at " + plain.Percent(own.Utilization) + " utilization"
	}
	sentences := []string{"It costs " + compare(price, plain.Dollars(alone.Attempts), own.Attempts < alone.Attempts)}
	if own.Monthly != nil {
		sentences = append(sentences, "A month is "+compare(describeBill(*own.Monthly), describeBill(*alone.Monthly), own.Monthly.Dollars < alone.Monthly.Dollars))
	}
	return sentences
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
	for _, c := range s.Cascades {
		tables = append(tables, c.curveTable(s), c.checkTable())
	}
	return tables
}

func (c *cascade) curveTable(s *section) table {
	t := table{
		Title:  fmt.Sprintf("Cascade from %s to %s, over all rows", s.label(c.first), c.Fallback),
		Header: append([]string{"threshold"}, c.header()...), TextColumns: 1,
	}
	thresholds := append([]float64{0}, shownThresholds...)
	if c.Threshold != nil {
		thresholds = slices.Compact(slices.Sorted(slices.Values(append(thresholds, *c.Threshold))))
	}
	for _, threshold := range thresholds {
		t.Rows = append(t.Rows, append([]string{tick(threshold)}, c.at(c.requests, threshold).cells()...))
	}
	alone := operatingPoint{Accuracy: *c.fallback.Accuracy, Questions: 1, Requests: 1}
	for i := range c.Curve[0].Per1000 {
		alone.Per1000 = append(alone.Per1000, c.fallback.Cost.at(i))
	}
	t.Rows = append(t.Rows, append([]string{c.Fallback + " alone"}, alone.cells()...))
	return t
}

func (c *cascade) checkTable() table {
	if c.Threshold == nil || c.better == c.first {
		return table{}
	}
	row := func(name string, h *half) []string {
		return slices.Concat([]string{name + " " + plain.Count(h.Rows), percent(h.Better.Share)}, h.cells())
	}
	return table{
		Title:  "The cascade at " + tick(*c.Threshold),
		Header: append([]string{"rows", c.Better + " alone"}, c.header()...), TextColumns: 1,
		Rows: [][]string{row("chosen on", c.Chosen), row("checked on", c.Checked)},
	}
}

// header names the cells of an operating point.
func (c *cascade) header() []string {
	header := []string{"accuracy", "95% interval", "questions sent on", "requests sent on"}
	for _, p := range c.Curve[0].Per1000 {
		if header = append(header, "per 1,000"+atUse(p)); p.Monthly != nil {
			header = append(header, "a month"+atUse(p), "machines")
		}
	}
	return header
}

func (p operatingPoint) cells() []string {
	cells := []string{percent(p.Accuracy.Share), p.Accuracy.interval(), percent(p.Questions), percent(p.Requests)}
	for _, priced := range p.Per1000 {
		if cells = append(cells, plain.Dollars(priced.Attempts)); priced.Monthly != nil {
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
