package report

import (
	"fmt"
	"slices"

	"gavel/internal/machine"
	"gavel/internal/plain"
	"gavel/internal/stats"
)

// line is a row of a table that has a column for each result.
type line struct {
	name string
	show func(*result) string
}

func (s *section) driftTables() []table {
	return []table{
		s.sideBySide("Drift", s.driftLines(func(d *drift) judged { return d.AsAnswered })),
		s.sideBySide(fmt.Sprintf("Drift at temperature %g", sharpTemperature), s.driftLines(func(d *drift) judged { return d.Sharpened })),
		s.sideBySide("Accuracy, speed, memory and cost", s.priceLines()),
	}
}

func (s *section) sideBySide(title string, lines []line) table {
	t := table{Title: title, Header: []string{"figure"}, TextColumns: 1}
	for _, r := range s.Results {
		t.Header = append(t.Header, s.label(r))
	}
	for _, l := range lines {
		row := []string{l.name}
		for _, r := range s.Results {
			row = append(row, l.show(r))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (s *section) driftLines(at func(*drift) judged) []line {
	ofAll := func(show func(judged) string) func(*result) string {
		return func(r *result) string { return known(r.Drift, func(d drift) string { return show(at(&d)) }) }
	}
	ofOthers := func(show func(judged) string) func(*result) string {
		return func(r *result) string {
			if r == s.reference() {
				return none
			}
			return ofAll(show)(r)
		}
	}
	small := func(value float64) string { return plain.Number(value, 4) }
	return []line{
		{"questions", ofAll(func(j judged) string { return plain.Count(j.Questions) })},
		{fmt.Sprintf("reference's top under %g", stats.Sure), ofAll(func(j judged) string { return percent(float64(j.Unsure) / float64(j.Questions)) })},
		{"same answer (changed)", ofOthers(func(j judged) string { return sameAnswers(j.Changed, j.Questions) })},
		{"the same, ties left out", ofOthers(func(j judged) string { return sameAnswers(j.ClearChanged, j.Clear) })},
		{"mean move", ofOthers(func(j judged) string { return small(j.MeanMove) })},
		{"p99 move", ofOthers(func(j judged) string { return small(j.P99Move) })},
		{"largest move", ofOthers(func(j judged) string { return small(j.LargestMove) })},
		{"logit error, rms", ofOthers(func(j judged) string { return known(j.LogitRMS, small) })},
		{"verdict", ofOthers(func(j judged) string { return j.Verdict })},
	}
}

func sameAnswers(changed, of int) string {
	if of == 0 {
		return none
	}
	return fmt.Sprintf("%.2f%% (%s)", 100*float64(of-changed)/float64(of), plain.Count(changed))
}

func (s *section) priceLines() []line {
	lines := []line{{"failed requests", func(r *result) string { return plain.Count(r.Attempts - r.Valid) }}}
	if s.has(func(r *result) bool { return r.Accuracy != nil }) {
		lines = append(lines,
			line{"accuracy (labelled)", func(r *result) string { return known(r.Accuracy, shareAndCount) }},
			line{"accuracy (answered)", func(r *result) string { return known(r.Answered, shareAndCount) }})
	}
	lines = append(lines, []line{
		{"run again by the guard", func(r *result) string {
			if r.Rechecked == nil {
				return none
			}
			return percent(*r.Rechecked)
		}},
		{"input tokens", func(r *result) string { return known(r.InputTokens, figure) }},
		{"client ms, mean", func(r *result) string { return known(r.Client, mean) }},
		{"server ms, mean", func(r *result) string { return known(r.Server, mean) }},
		{"server ms, p99", func(r *result) string { return known(r.Server, func(s stats.Spread) string { return figure(s.P99) }) }},
		{"server speed", func(r *result) string { return known(speed(s.reference().Server, r.Server), times) }},
		{"resident memory", func(r *result) string { return known(r.Resident, machine.Size) }},
	}...)
	return append(lines, s.costLines()...)
}

// costLines has a line for each utilization.
func (s *section) costLines() (lines []line) {
	const name = "cost per 1,000"
	at := func(i int) func(*result) string {
		return func(r *result) string {
			return known(r.Cost, func(c charges) string { return plain.Dollars(c.at(i).Attempts) })
		}
	}
	rented := slices.IndexFunc(s.Results, func(r *result) bool { return r.Cost != nil && r.Cost.isMachine() })
	if rented < 0 {
		return []line{{name, at(0)}}
	}
	for i, p := range s.Results[rented].Cost.Per1000 {
		lines = append(lines, line{name + " at " + plain.Percent(p.Utilization) + " use", at(i)})
	}
	return lines
}
