package train

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"gavel/internal/plain"
	"gavel/target/bulk"
)

// journalSuffix makes, of the head's folder, the name of the file that keeps the teacher's answers.
// It lies beside the folder, since it is no part of the model.
const journalSuffix = ".teacher"

// lesson is a text and a question that is asked of it.
type lesson struct {
	*text
	*question
}

// teach has the teacher label each distinct text for the questions on which no row labels it.
func (c *corpus) teach(ctx context.Context, config Config) error {
	if config.Teacher == nil {
		return nil
	}
	rows, wanted := c.unlabelled()
	if len(rows) == 0 {
		config.logf("Every row has its labels, so the teacher is not asked.")
		return nil
	}
	requests := make([]bulk.Request, len(rows))
	for i, r := range rows {
		requests[i] = bulk.Request{State: r.state, QuestionSet: r.set, Place: r.place}
	}
	folder, err := filepath.Abs(config.Out)
	if err != nil {
		return err
	}
	job := bulk.Config{
		Target: *config.Teacher, Journal: folder + journalSuffix, Probabilities: true,
		Retries: bulk.DefaultRetries, Timeout: bulk.DefaultTimeout, Log: config.Log,
	}
	config.logf("Asking %s about %s distinct texts. Its answers are kept in %s, so that none is paid for twice.",
		config.Teacher.Title(), plain.Count(len(rows)), job.Journal)
	results, bill, err := bulk.AskAll(ctx, job, requests)
	if err != nil {
		return fmt.Errorf("--teacher: %w", err)
	}
	config.logf("The teacher's bill: %s", bill)
	for i, r := range rows {
		for n, answer := range results[i].Answers {
			if wanted[lesson{r.text, r.asked[n].question}] == r {
				r.asked[n].addLabel(r, answer.Option, answer.Probabilities, true)
			}
		}
	}
	return nil
}

// unlabelled returns the rows to ask about, and which of them is to bring each missing label.
func (c *corpus) unlabelled() (rows []*row, wanted map[lesson]*row) {
	labelled := map[lesson]bool{}
	for _, q := range c.questions {
		for _, l := range q.labels {
			labelled[lesson{l.row.text, q}] = true
		}
	}
	wanted = map[lesson]*row{}
	for _, r := range c.rows {
		lacks := func(a asked) bool { return !labelled[lesson{r.text, a.question}] }
		if r.isCall || !slices.ContainsFunc(r.asked, lacks) {
			continue
		}
		rows = append(rows, r)
		for _, a := range r.asked {
			if lacks(a) {
				labelled[lesson{r.text, a.question}] = true
				wanted[lesson{r.text, a.question}] = r
			}
		}
	}
	return rows, wanted
}
