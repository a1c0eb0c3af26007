package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gavel/internal/plain"
	"gavel/internal/stats"
	"gavel/target/cost"
)

const (
	unknown = "unknown"
	// none marks a figure that does not apply.
	none = "-"
)

// document is what the terminal, Markdown and HTML forms all show.
type document struct {
	Findings []findingList
	Parts    []part
	Runs     []runText
	// Footer is empty when nothing has a cost.
	Footer string
}

// findingList has the findings on one workload at one load.
type findingList struct {
	Title string
	Items []finding
}

type part struct {
	Title, Credit string
	Tables        []table
	Notes         []string
	// Panels and Paths are in the HTML form alone, which calls them.
	Panels func() []panel
	Paths  func() []table
}

type runText struct {
	Heading string
	Targets []string
}

type table struct {
	Title  string
	Header []string
	Rows   [][]string
	// TextColumns lead the row, and the others hold figures.
	TextColumns int
}

func (s *summary) document() document {
	var d document
	for _, section := range s.Sections {
		tables := section.tables()
		title := fmt.Sprintf("%s: %s %ss", section.Name, plain.Count(section.Items), section.unit())
		d.Findings = append(d.Findings, section.findingLists(title)...)
		d.Parts = append(d.Parts, part{
			Title: title, Credit: section.Credit, Notes: section.Notes,
			Panels: section.panels, Paths: section.pathTables,
			Tables: where(tables, hasRows),
		})
		if slices.ContainsFunc(section.withLog(section.Results), hasCost) {
			d.Footer = cost.LeftOut
		}
	}
	for _, r := range s.Runs {
		heading, targets := r.describe()
		d.Runs = append(d.Runs, runText{heading, targets})
	}
	return d
}

// unit is what the section's items are called.
func (s *section) unit() string {
	if s.Log != nil {
		return "call"
	}
	if s.ByQuestion() {
		return "row"
	}
	return "question"
}

func (s *section) findingLists(title string) (lists []findingList) {
	for _, results := range s.byLoad() {
		r := results[0]
		list := findingList{title, where(s.Findings, func(f finding) bool { return f.Load == r.Load })}
		for _, c := range where(s.Cascades, func(c *cascade) bool { return c.Load == r.Load }) {
			list.Items = append(list.Items, finding{Title: "Cascade", Text: c.Text})
		}
		if s.label(r) != r.Target {
			list.Title += ", " + r.Load.String()
		}
		lists = append(lists, list)
	}
	return lists
}

func (s *section) tables() []table {
	if s.reference() != nil {
		return slices.Concat(s.driftTables(), []table{s.monthlyTable()}, s.questionTables())
	}
	return slices.Concat(
		[]table{s.accuracyTable()}, s.optionsTables(), s.agentTables(), s.repeatTables(),
		[]table{s.pairedTable(), s.speedTable(), s.percentileTable(), s.costTable(), s.monthlyTable()},
		s.cascadeTables(), []table{s.calibrationTable(), s.confusionTable()}, s.questionTables(),
	)
}

func (s *section) has(test func(*result) bool) bool { return slices.ContainsFunc(s.Results, test) }

func hasRows(t table) bool       { return len(t.Rows) > 0 }
func hasAccuracy(r *result) bool { return r.Accuracy != nil }
func hasCost(r *result) bool     { return r.Cost != nil }

// tabulateRows builds a table from the rows of each result, led by its label.
func (s *section) tabulateRows(title string, results []*result, header []string, rows func(*result) [][]string) table {
	t := table{Title: title, Header: append([]string{"target"}, header...), TextColumns: 1}
	for _, r := range results {
		for _, row := range rows(r) {
			t.Rows = append(t.Rows, append([]string{s.label(r)}, row...))
		}
	}
	return t
}

// tabulate gives each result one row.
func (s *section) tabulate(title string, results []*result, header []string, row func(*result) []string) table {
	return s.tabulateRows(title, results, header, func(r *result) [][]string { return [][]string{row(r)} })
}

// column is one figure of every result.
type column struct {
	name string
	show func(*result) string
}

// ifKnown returns a column, unless none of the results has its figure.
func ifKnown[T any](results []*result, name string, of func(*result) *T, show func(T) string) []column {
	if !slices.ContainsFunc(results, func(r *result) bool { return of(r) != nil }) {
		return nil
	}
	return []column{{name, func(r *result) string { return known(of(r), show) }}}
}

func (s *section) tabulateColumns(title string, results []*result, columns []column) table {
	var header []string
	for _, c := range columns {
		header = append(header, c.name)
	}
	return s.tabulate(title, results, header, func(r *result) (row []string) {
		for _, c := range columns {
			row = append(row, c.show(r))
		}
		return row
	})
}

func (s *section) accuracyTable() table {
	t := s.terms()
	count := func(name string, of func(*result) int) column {
		return column{name, func(r *result) string { return plain.Count(of(r)) }}
	}
	columns := []column{count("attempts", func(r *result) int { return r.Attempts })}
	add := func(name string, of func(*result) *accuracy, show func(accuracy) string) {
		columns = append(columns, ifKnown(s.Results, name, of, show)...)
	}
	overall := func(r *result) *accuracy { return r.Accuracy }
	if s.has(func(r *result) bool { return r.Unlabelled > 0 && r.Accuracy != nil }) {
		columns = append(columns, count(s.unit()+"s with no label", func(r *result) int { return r.Unlabelled }))
	}
	if s.ByQuestion() {
		add("labelled questions", overall, func(a accuracy) string { return plain.Count(a.Of) })
	}
	add(t.right, overall, countOfRight)
	add(t.accuracy, overall, sharePercent)
	add("95% interval", overall, accuracy.interval)
	add("of answered", func(r *result) *accuracy { return r.Answered }, shareAndCount)
	add("of sure", func(r *result) *accuracy { return r.Sure }, shareAndCount)
	add("whole "+s.unit()+"s", func(r *result) *accuracy { return r.AllRight }, shareAndCount)
	add("hard", func(r *result) *accuracy { return r.Hard }, shareAndCount)
	if s.has(hasFallback) {
		sentOn := func(r *result) string { return percent(orZero(r.Fallback).Questions) }
		columns = append(columns, column{"sent on", sentOn})
	}
	columns = append(columns,
		count("service errors", func(r *result) int { return r.ServiceErrors }),
		count("429s", func(r *result) int { return r.RateLimited }),
		count("bad format", func(r *result) int { return r.BadFormat }),
		column{"cut", func(r *result) string { return known(r.Cut, plain.Count) }})
	changed := func(r *result) *int { return r.Changed }
	columns = append(columns, ifKnown(s.Results, "changed on repeat", changed, plain.Count)...)
	if !s.has(hasAccuracy) {
		return s.tabulateColumns("Attempts", s.Results, columns)
	}
	return s.tabulateColumns(t.title+", over all attempts and over those answered", s.Results, columns)
}

func (s *section) speedTable() table {
	oneDecimal := func(tokens float64) string { return plain.Number(tokens, 1) }
	columns := []column{
		{"input tokens", func(r *result) string { return known(r.InputTokens, oneDecimal) }},
		{"client ms", func(r *result) string { return known(r.Client, mean) }},
		{"server ms", func(r *result) string { return known(r.Server, mean) }},
		{"overhead ms", func(r *result) string { return known(r.Overhead, mean) }},
		{"replies/s", func(r *result) string { return known(r.Throughput, figure) }},
	}
	if s.has(func(r *result) bool { return r.Versus != nil }) {
		columns = append(columns, []column{
			{"client speed", func(r *result) string { return known(speed(s.first(r).Client, r.Client), times) }},
			{"server speed", func(r *result) string { return known(speed(s.first(r).Server, r.Server), times) }},
		}...)
	}
	return s.tabulateColumns("Speed, as means over valid replies", s.Results, columns)
}

func (s *section) percentileTable() table {
	percentiles := func(spread *stats.Spread) []string {
		return []string{known(spread, median), known(spread, p95), known(spread, p99)}
	}
	header := []string{"client median", "client p95", "client p99", "server median", "server p95", "server p99"}
	return s.tabulate("Latency, in ms", s.Results, header, func(r *result) []string {
		return append(percentiles(r.Client), percentiles(r.Server)...)
	})
}

func (s *section) costTable() table {
	results := s.withLog(s.Results)
	if !slices.ContainsFunc(results, hasCost) {
		return table{}
	}
	header := []string{"basis", "utilization", "per 1,000 attempts", "per 1,000 " + s.terms().right, "this run"}
	t := s.tabulateRows("Cost", results, header, func(r *result) (rows [][]string) {
		if r.Cost == nil {
			return [][]string{{none, none, unknown, unknown, unknown}}
		}
		for _, p := range r.Cost.Per1000 {
			rows = append(rows, []string{
				r.Cost.Basis, p.shownUtilization(), plain.Dollars(p.Attempts), orNone(p.Right, plain.Dollars),
				dollars(*r.Total / cmp.Or(p.Utilization, 1)),
			})
		}
		return rows
	})
	t.TextColumns = 2
	return t
}

func (p per1000) shownUtilization() string {
	if p.Utilization == 0 {
		return none
	}
	return plain.Percent(p.Utilization)
}

func (s *section) calibrationTable() table {
	if !s.has(func(r *result) bool { return r.Calibration != nil }) {
		return table{}
	}
	title := "Calibration, and " + s.terms().accuracy + " (of so many answers) above a confidence"
	return s.tabulate(title, s.Results, calibrationHeader(), func(r *result) []string {
		return calibrationCells(r.Calibration)
	})
}

func (s *section) confusionTable() table {
	if s.ByQuestion() {
		return table{}
	}
	header := []string{s.terms().expected, "answered", "times"}
	t := s.tabulateRows("Commonest confusions", s.Results, header, func(r *result) [][]string {
		return confusionRows(r.Confusions)
	})
	t.TextColumns = 3
	return t
}

func orNone[T any](value *T, show func(T) string) string {
	if value == nil {
		return none
	}
	return show(*value)
}

func known[T any](value *T, show func(T) string) string {
	if value == nil {
		return unknown
	}
	return show(*value)
}

func shareAndCount(a accuracy) string { return percent(a.Share) + " (" + plain.Count(a.Of) + ")" }
func sharePercent(a accuracy) string  { return percent(a.Share) }
func countOfRight(a accuracy) string  { return plain.Count(a.Right) }

func mean(spread stats.Spread) string   { return figure(spread.Mean) }
func median(spread stats.Spread) string { return figure(spread.Median) }
func p95(spread stats.Spread) string    { return figure(spread.P95) }
func p99(spread stats.Spread) string    { return figure(spread.P99) }

// dollars shows a sum in cents, or in more digits where those would hide it.
func dollars(amount float64) string {
	if amount > 0 && amount < 1 {
		return plain.Dollars(amount)
	}
	return "$" + plain.Number(amount, 2)
}

// counted takes a noun whose plural ends in s.
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return plain.Count(n) + " " + noun + "s"
}

func times(ratio float64) string { return plain.Number(ratio, 2) + "×" }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// figure keeps about three digits of a small value.
func figure(value float64) string {
	size := math.Abs(value)
	switch {
	case size > 0 && size < 1:
		return plain.Number(value, 3)
	case size < 10:
		return plain.Number(value, 2)
	default:
		return plain.Number(value, 1)
	}
}
