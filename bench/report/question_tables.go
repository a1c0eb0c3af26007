package report

import (
	"fmt"
	"slices"

	"gavel/internal/plain"
	"gavel/internal/stats"
)

// allQuestions stands in a table where a question's name would.
const allQuestions = "(all)"

// questionTables are of the lightest load alone, as a load changes few answers.
func (s *section) questionTables() []table {
	if len(s.Results) == 0 {
		return nil
	}
	results := s.byLoad()[0]
	if !s.ByQuestion() {
		if len(s.Options) > widestMatrix {
			return nil
		}
		return []table{s.matrixTable("Confusion matrix", results, func(r *result) metrics { return r.metrics })}
	}
	tables := []table{s.byQuestionTable(results), s.publishedTable(results), s.questionDriftTable(results)}
	for i, t := range s.topics {
		of := func(r *result) metrics { return r.Questions[i].metrics }
		tables = append(tables, s.matrixTable("Confusion matrix of "+s.name(t), results, of))
	}
	return append(tables, s.questionConfusionTable(results))
}

// questionRows gives a result's rows on one question.
type questionRows func(*result, *questionResult) [][]string

// tabulateQuestions sets the results side by side on each question.
func (s *section) tabulateQuestions(title string, results []*result, header []string, rows questionRows) table {
	t := table{Title: title, Header: append([]string{"question", "target"}, header...), TextColumns: 2}
	if s.byType {
		t.Title += "; the questions are grouped by type"
	}
	for i, topic := range s.topics {
		for _, r := range results {
			for _, row := range rows(r, r.Questions[i]) {
				t.Rows = append(t.Rows, append([]string{s.name(topic), s.label(r)}, row...))
			}
		}
	}
	return t
}

// tabulateMetrics has a row for each question that has cells, and ends with the total over all of them.
func (s *section) tabulateMetrics(title string, results []*result, header []string, of func(metrics) []string) table {
	t := s.tabulateQuestions(title, results, header, func(_ *result, q *questionResult) [][]string {
		return where([][]string{of(q.metrics)}, func(row []string) bool { return row != nil })
	})
	for _, r := range results {
		if row := of(r.metrics); row != nil && len(s.topics) > 1 {
			t.Rows = append(t.Rows, append([]string{allQuestions, s.label(r)}, row...))
		}
	}
	return t
}

func (s *section) byQuestionTable(results []*result) table {
	t := s.terms()
	title := fmt.Sprintf("By question: %s, calibration, and %[1]s (of so many answers) above a confidence", t.accuracy)
	header := append([]string{"labelled", t.right, t.accuracy, "95% interval"}, calibrationHeader()...)
	hasThresholds := s.has(func(r *result) bool { return r.Sure != nil })
	if hasThresholds {
		header = append(header, "of sure")
	}
	return s.tabulateMetrics(title, results, header, func(m metrics) []string {
		a := m.Accuracy
		if a == nil {
			return nil
		}
		row := []string{plain.Count(a.Of), plain.Count(a.Right), percent(a.Share), a.interval()}
		row = append(row, calibrationCells(m.Calibration)...)
		if hasThresholds {
			row = append(row, orNone(m.Sure, shareAndCount))
		}
		return row
	})
}

func (s *section) publishedTable(results []*result) table {
	header := []string{"Brier to gold", "top Brier", "ECE, 15 bins", "score MAE"}
	const title = "As typed-decisions and laya-evals score"
	return s.tabulateMetrics(title, results, header, func(m metrics) (row []string) {
		p := m.Published
		if p == nil {
			return nil
		}
		for _, value := range []*float64{p.GoldBrier, p.TopBrier, p.ECE15, p.ScoreMAE} {
			row = append(row, orNone(value, threeDecimals))
		}
		return row
	})
}

func threeDecimals(value float64) string { return plain.Number(value, 3) }

func (s *section) questionDriftTable(results []*result) table {
	header := []string{"same answer (changed)", "the same, ties left out", "mean move", "p99 move", "largest move"}
	return s.tabulateQuestions("Drift by question", results, header, func(r *result, q *questionResult) [][]string {
		d := q.Drift
		if d == nil || r == s.reference() {
			return nil
		}
		return [][]string{{
			sameAnswers(d.Changed, d.Questions), sameAnswers(d.ClearChanged, d.Clear),
			fourDecimals(d.MeanMove), fourDecimals(d.P99Move), fourDecimals(d.LargestMove),
		}}
	})
}

func (s *section) questionConfusionTable(results []*result) table {
	const title = "Commonest confusions, where the rows' options differ"
	header := []string{s.terms().expected, "answered", "times"}
	t := s.tabulateQuestions(title, results, header, func(_ *result, q *questionResult) [][]string {
		if q.Matrix != nil {
			return nil
		}
		return confusionRows(q.Confusions)
	})
	t.TextColumns = 4
	return t
}

// matrixTable is a grid, or else a list of the cells that are not empty.
func (s *section) matrixTable(title string, results []*result, of func(*result) metrics) (t table) {
	for _, r := range results {
		m := of(r).Matrix
		if m == nil {
			continue
		}
		isGrid := len(m.Labels) <= widestMatrix
		t.Header = []string{s.terms().expected, "target"}
		if isGrid {
			t.Title = title + ", with a column for each answer"
			t.Header = append(t.Header, m.Labels...)
			t.TextColumns = 2
		} else {
			t.Title = title + ", cell by cell"
			t.Header = append(t.Header, "answered", "times")
			t.TextColumns = 3
		}
		for truth, counts := range m.Counts {
			row := []string{m.Labels[truth], s.label(r)}
			for chosen, count := range counts {
				if isGrid {
					row = append(row, plain.Count(count))
				} else if count > 0 {
					t.Rows = append(t.Rows, []string{row[0], row[1], m.Labels[chosen], plain.Count(count)})
				}
			}
			if isGrid {
				t.Rows = append(t.Rows, row)
			}
		}
	}
	return t
}

func confusionRows(confusions []confusion) (rows [][]string) {
	for _, c := range confusions {
		rows = append(rows, []string{c.Expected, c.Answered, plain.Count(c.Count)})
	}
	return rows
}

func calibrationHeader() []string {
	header := []string{"ECE", "Brier"}
	for _, threshold := range stats.Thresholds {
		header = append(header, fmt.Sprintf("p ≥ %g", threshold))
	}
	return header
}

func calibrationCells(c *stats.Calibration) []string {
	if c == nil {
		return slices.Repeat([]string{unknown}, len(calibrationHeader()))
	}
	cells := []string{threeDecimals(c.ECE), threeDecimals(c.Brier)}
	for _, above := range c.Above {
		if above.Accuracy == nil {
			cells = append(cells, none)
		} else {
			cells = append(cells, percent(*above.Accuracy)+" ("+plain.Count(above.Count)+")")
		}
	}
	return cells
}
