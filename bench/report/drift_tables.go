package report

import (
	"fmt"

	"gavel/internal/machine"
	"gavel/internal/plain"
	"gavel/internal/stats"
)

func (s *section) driftTables() []table {
	verdict := column{"verdict", s.ofCandidates(func(d drift) string { return d.Verdict })}
	asAnswered := s.moveColumns(func(d drift) moves { return d.AsAnswered })
	sharpened := s.moveColumns(func(d drift) moves { return d.Sharpened })
	return []table{
		s.sideBySide("Drift", asAnswered),
		s.sideBySide(fmt.Sprintf("Drift at temperature %g", sharpTemperature), sharpened),
		s.sideBySide("Over both temperatures", []column{verdict}),
		s.sideBySide(s.terms().title+", speed, memory and cost", s.priceColumns()),
	}
}

// sideBySide turns the columns into rows, and gives each result a column.
func (s *section) sideBySide(title string, columns []column) table {
	t := table{Title: title, Header: []string{"figure"}, TextColumns: 1}
	for _, r := range s.Results {
		t.Header = append(t.Header, s.label(r))
	}
	for _, c := range columns {
		row := []string{c.name}
		for _, r := range s.Results {
			row = append(row, c.show(r))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// ofCandidates shows a figure that does not apply to the reference.
func (s *section) ofCandidates(show func(drift) string) func(*result) string {
	return func(r *result) string {
		if r == s.reference() {
			return none
		}
		return known(r.Drift, show)
	}
}

func (s *section) moveColumns(at func(drift) moves) []column {
	ofAll := func(show func(moves) string) func(*result) string {
		return func(r *result) string { return known(r.Drift, func(d drift) string { return show(at(d)) }) }
	}
	ofOthers := func(show func(moves) string) func(*result) string {
		return s.ofCandidates(func(d drift) string { return show(at(d)) })
	}
	unsure := fmt.Sprintf("reference's top under %g", stats.Sure)
	return []column{
		{"questions", ofAll(func(m moves) string { return plain.Count(m.Questions) })},
		{unsure, ofAll(func(m moves) string { return percent(ratio(m.Unsure, m.Questions)) })},
		{"same answer (changed)", ofOthers(func(m moves) string { return sameAnswers(m.Changed, m.Questions) })},
		{"the same, ties left out", ofOthers(func(m moves) string { return sameAnswers(m.ClearChanged, m.Clear) })},
		{"mean move", ofOthers(func(m moves) string { return fourDecimals(m.MeanMove) })},
		{"p99 move", ofOthers(func(m moves) string { return fourDecimals(m.P99Move) })},
		{"largest move", ofOthers(func(m moves) string { return fourDecimals(m.LargestMove) })},
		{"logit error, rms", ofOthers(func(m moves) string { return known(m.LogitRMS, fourDecimals) })},
	}
}

func fourDecimals(value float64) string { return plain.Number(value, 4) }

func sameAnswers(changed, of int) string {
	if of == 0 {
		return none
	}
	return fmt.Sprintf("%.2f%% (%s)", 100*ratio(of-changed, of), plain.Count(changed))
}

func (s *section) priceColumns() []column {
	columns := []column{{"failed requests", func(r *result) string { return plain.Count(r.Attempts - r.Valid) }}}
	if s.has(hasAccuracy) {
		word := s.terms().accuracy
		columns = append(columns,
			column{word + " (labelled)", func(r *result) string { return known(r.Accuracy, shareAndCount) }},
			column{word + " (answered)", func(r *result) string { return known(r.Answered, shareAndCount) }})
	}
	if s.has(func(r *result) bool { return r.Rechecked != nil }) {
		rechecked := func(r *result) string { return orNone(r.Rechecked, percent) }
		columns = append(columns, column{"run again by the guard", rechecked})
	}
	columns = append(columns, []column{
		{"input tokens", func(r *result) string { return known(r.InputTokens, figure) }},
		{"client ms, mean", func(r *result) string { return known(r.Client, mean) }},
		{"server ms, mean", func(r *result) string { return known(r.Server, mean) }},
		{"server ms, p99", func(r *result) string { return known(r.Server, p99) }},
		{"server speed", func(r *result) string { return known(speed(s.reference().Server, r.Server), times) }},
		{"resident memory", func(r *result) string { return known(r.Resident, machine.Size) }},
	}...)

	const name = "cost per 1,000"
	costAt := func(i int) func(*result) string {
		return func(r *result) string { return known(costScale(i).figure(r), plain.Dollars) }
	}
	utilizations := utilizationsOf(s.Results)
	if utilizations == nil {
		return append(columns, column{name, costAt(0)})
	}
	for i, utilization := range utilizations {
		columns = append(columns, column{name + " at " + utilization + " use", costAt(i)})
	}
	return columns
}
