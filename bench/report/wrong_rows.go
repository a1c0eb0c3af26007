package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
)

var wrongRowsHeader = []string{"id", "question", "expected", "answered", "probability", "error", "target", "workload"}

// wrongRow is an answer that is not the label, or a failure at a labelled question.
type wrongRow struct {
	ID       string `json:"id"`
	Question string `json:"question"`
	Expected string `json:"expected"`
	Answered string `json:"answered"`
	// Probability is that of the answer.
	Probability *float64 `json:"probability"`

	failure, target, workload string
}

// wrongRowsWriter writes CSV. A fault of the writer shows at the end.
type wrongRowsWriter struct{ out *csv.Writer }

func newWrongRowsWriter(w io.Writer) wrongRowsWriter {
	out := csv.NewWriter(w)
	_ = out.Write(wrongRowsHeader)
	return wrongRowsWriter{out}
}

func (w wrongRowsWriter) add(row wrongRow) {
	probability := ""
	if row.Probability != nil {
		probability = strconv.FormatFloat(*row.Probability, 'f', 4, 64)
	}
	_ = w.out.Write(each([]string{
		row.ID, row.Question, row.Expected, row.Answered, probability, row.failure, row.target, row.workload,
	}, csvText))
}

func (w wrongRowsWriter) finish() error {
	w.out.Flush()
	return w.out.Error()
}

// writeWrongRows lists each wrong answer of a result once, however many repeats gave it.
func (s *summary) writeWrongRows() error {
	out := newWrongRowsWriter(s.WrongRows)
	for _, section := range s.Sections {
		for _, r := range section.Results {
			listed := map[[3]string]bool{}
			for _, a := range inOrder(r.attempts) {
				for _, d := range pointers(a.Decisions) {
					key := [3]string{a.Item, d.ID, d.Answer}
					if d.Label == nil || d.Right() || listed[key] {
						continue
					}
					listed[key] = true
					out.add(wrongRow{
						ID: a.ID, Question: d.ID, Expected: *d.Label, Answered: d.Answer, Probability: probabilityOf(d),
						failure: a.Error, target: r.label, workload: section.Name,
					})
				}
			}
		}
	}
	return out.finish()
}

func probabilityOf(d decision) *float64 {
	if !d.Answered || len(d.Probabilities) == 0 {
		return nil
	}
	return &d.Probabilities[slices.Index(d.Options, d.Answer)]
}
