package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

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
	Panels        []panel
	// Paths are in the HTML form alone, as the Panels are.
	Paths []table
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
			Title:  title,
			Credit: section.Credit, Notes: section.Notes,
			Tables: slices.DeleteFunc(tables, func(t table) bool { return len(t.Rows) == 0 }),
		})
		if section.has(func(r *result) bool { return r.Cost != nil }) {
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
	if s.ByQuestion() {
		return "row"
	}
	return "question"
}

func (s *section) findingLists(title string) (lists []findingList) {
	for _, results := range s.byLoad() {
		r := results[0]
		list := findingList{title, slices.DeleteFunc(slices.Clone(s.Findings), func(f finding) bool { return f.Load != r.Load })}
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
		[]table{s.accuracyTable(), s.optionsTable()}, s.agentTables(),
		[]table{s.pairedTable(), s.speedTable(), s.percentileTable(), s.costTable(), s.monthlyTable()},
		s.cascadeTables(), []table{s.calibrationTable(), s.confusionTable()}, s.questionTables(),
	)
}

func (s *section) has(test func(*result) bool) bool { return slices.ContainsFunc(s.Results, test) }

// tabulate builds a table from the rows of each result, led by its label.
func (s *section) tabulate(title string, header []string, rows func(*result) [][]string) table {
	t := table{Title: title, Header: append([]string{"target"}, header...), TextColumns: 1}
	for _, r := range s.Results {
		for _, row := range rows(r) {
			t.Rows = append(t.Rows, append([]string{s.label(r)}, row...))
		}
	}
	return t
}

func (s *section) accuracyTable() table {
	labelled, repeated := s.has(func(r *result) bool { return r.Accuracy != nil }), s.has(func(r *result) bool { return r.Changed != nil })
	title, header := "Attempts", []string{"attempts"}
	if labelled && s.ByQuestion() {
		header = append(header, "labelled questions")
	}
	if labelled {
		title, header = "Accuracy, over all attempts and over those answered", append(header, "right", "accuracy", "95% interval", "of answered")
	}
	if s.Hard != nil {
		header = append(header, "hard")
	}
	header = append(header, "service errors", "429s", "bad format", "cut")
	if repeated {
		header = append(header, "changed on repeat")
	}
	return s.tabulate(title, header, func(r *result) [][]string {
		row := []string{plain.Count(r.Attempts)}
		if labelled && s.ByQuestion() {
			row = append(row, known(r.Accuracy, func(a accuracy) string { return plain.Count(a.Of) }))
		}
		if a := r.Accuracy; a != nil {
			row = append(row, plain.Count(a.Right), percent(a.Share), a.interval(), known(r.Answered, shareAndCount))
		} else if labelled {
			row = append(row, unknown, unknown, unknown, unknown)
		}
		if s.Hard != nil {
			row = append(row, known(r.Hard, shareAndCount))
		}
		row = append(row, plain.Count(r.ServiceErrors), plain.Count(r.RateLimited), plain.Count(r.BadFormat), known(r.Cut, plain.Count))
		if repeated {
			row = append(row, known(r.Changed, plain.Count))
		}
		return [][]string{row}
	})
}

func (s *section) pairedTable() table {
	header := []string{"against", s.unit() + "s", "other answer", "better", "worse", "exact p"}
	t := s.tabulate(strings.ToUpper(s.unit()[:1])+s.unit()[1:]+" by "+s.unit(), header, func(r *result) [][]string {
		v := r.Versus
		if v == nil {
			return nil
		}
		row := []string{v.First, plain.Count(v.Shared), plain.Count(v.Different), none, none, none}
		if v.P != nil {
			copy(row[3:], []string{plain.Count(v.Better), plain.Count(v.Worse), strconv.FormatFloat(*v.P, 'g', 2, 64)})
		}
		return [][]string{row}
	})
	t.TextColumns = 2
	return t
}

func (s *section) speedTable() table {
	header := []string{"input tokens", "client ms", "server ms", "overhead ms", "replies/s"}
	compared := s.has(func(r *result) bool { return r.Versus != nil })
	if compared {
		header = append(header, "client speed", "server speed")
	}
	return s.tabulate("Speed, as means over valid replies", header, func(r *result) [][]string {
		row := []string{
			known(r.InputTokens, func(tokens float64) string { return plain.Number(tokens, 1) }),
			known(r.Client, mean), known(r.Server, mean), known(r.Overhead, mean), known(r.Throughput, figure),
		}
		if compared {
			first := s.first(r)
			row = append(row, known(speed(first.Client, r.Client), times), known(speed(first.Server, r.Server), times))
		}
		return [][]string{row}
	})
}

func (s *section) percentileTable() table {
	percentiles := func(spread *stats.Spread) []string {
		if spread == nil {
			return []string{unknown, unknown, unknown}
		}
		return []string{figure(spread.Median), figure(spread.P95), figure(spread.P99)}
	}
	header := []string{"client median", "client p95", "client p99", "server median", "server p95", "server p99"}
	return s.tabulate("Latency, in ms", header, func(r *result) [][]string {
		return [][]string{append(percentiles(r.Client), percentiles(r.Server)...)}
	})
}

func (s *section) costTable() table {
	if !s.has(func(r *result) bool { return r.Cost != nil }) {
		return table{}
	}
	header := []string{"basis", "utilization", "per 1,000 attempts", "per 1,000 right"}
	t := s.tabulate("Cost", header, func(r *result) (rows [][]string) {
		if r.Cost == nil {
			return [][]string{{none, none, unknown, unknown}}
		}
		for _, p := range r.Cost.Per1000 {
			row := []string{r.Cost.Basis, none, plain.Dollars(p.Attempts), none}
			if r.Cost.isMachine() {
				row[1] = plain.Percent(p.Utilization)
			}
			if p.Right != nil {
				row[3] = plain.Dollars(*p.Right)
			}
			rows = append(rows, row)
		}
		return rows
	})
	t.TextColumns = 2
	return t
}

func (s *section) calibrationTable() table {
	if !s.has(func(r *result) bool { return r.Calibration != nil }) {
		return table{}
	}
	return s.tabulate("Calibration, and accuracy (of so many answers) above a confidence", calibrationHeader(), func(r *result) [][]string {
		return [][]string{calibrationCells(r.Calibration)}
	})
}

func (s *section) confusionTable() table {
	if s.ByQuestion() {
		return table{}
	}
	t := s.tabulate("Commonest confusions", []string{"expected", "answered", "times"}, func(r *result) [][]string { return confusionRows(r.Confusions) })
	t.TextColumns = 3
	return t
}

func known[T any](value *T, show func(T) string) string {
	if value == nil {
		return unknown
	}
	return show(*value)
}

func shareAndCount(a accuracy) string { return percent(a.Share) + " (" + plain.Count(a.Of) + ")" }

func mean(spread stats.Spread) string { return figure(spread.Mean) }

func times(ratio float64) string { return plain.Number(ratio, 2) + "×" }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// figure keeps about three digits of a small value.
func figure(value float64) string {
	switch size := math.Abs(value); {
	case size > 0 && size < 1:
		return plain.Number(value, 3)
	case size < 10:
		return plain.Number(value, 2)
	default:
		return plain.Number(value, 1)
	}
}
