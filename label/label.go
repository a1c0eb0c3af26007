// Package label answers questions about every row of a file, and writes the file back with the answers.
//
// It reads the file three times, a row at a time: to check it, to ask, and to write. Between
// the last two the answers lie in a journal on disk, from which a stopped run resumes.
package label

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/target/bulk"
)

// Config describes a run.
type Config struct {
	// Asking has the target and the log. Run sets its journal and settings.
	Asking bulk.Config
	// Calibration tells apart the calibrations that the target may be under.
	Calibration string
	// In and Out are paths, or "-" for Read.Stdin and Stdout.
	In, Out string
	Read    dataset.Options
	Stdout  io.Writer
	// Force replaces a file at Out.
	Force bool
	// Review adds the columns that say whether an answer is unsure, and who gave it.
	Review bool
	// Threshold, unless 0, replaces every answer's own.
	Threshold float64
}

// run is a Config with its file open.
type run struct {
	Config
	source *dataset.Source
	// title names the target where its replies do not.
	title string
	// rows counts all of the file's, and texts those that have one.
	rows, texts int
	// ids are the questions', in the order of their columns.
	ids []string
}

// Run labels a file, and returns a summary for people.
func Run(ctx context.Context, c Config) (summary string, err error) {
	out, err := newDestination(c)
	if err != nil {
		return "", err
	}
	source, err := dataset.Open(ctx, c.In, c.Read)
	if err != nil {
		return "", err
	}
	defer source.Close()
	r := &run{Config: c, source: source, title: c.Asking.Target.Title()}
	output, err := r.survey(ctx)
	if err != nil {
		return "", err
	}
	if err := out.accept(output.Format); err != nil {
		return "", err
	}

	asking := c.Asking
	asking.Journal = out.journalPath()
	asking.Settings = r.settings()
	job, err := bulk.Open(asking)
	if err != nil {
		return "", err
	}
	defer func() {
		kept := job.Close(err == nil)
		if kept && !errors.Is(err, bulk.ErrModelChanged) {
			fmt.Fprintf(asking.Log, "The answers so far are in %s. To resume, repeat the command.\n",
				plain.Line(asking.Journal))
		}
	}()
	bill, err := job.Ask(ctx, r.texts, r.requests)
	if err != nil {
		return "", withRemedy(err)
	}
	tally := newTally(r.ids, c.Threshold, bill)
	if err := out.write(func(w io.Writer) error { return r.write(ctx, w, output, job, tally) }); err != nil {
		return "", err
	}
	return tally.String(), nil
}

func withRemedy(err error) error {
	switch {
	case errors.Is(err, bulk.ErrRowsFailed):
		return fmt.Errorf("nothing was written: %w, or add --skip-failed to leave their answers empty", err)
	case errors.Is(err, bulk.ErrModelChanged):
		return fmt.Errorf("%w; --allow-model-change accepts both", err)
	}
	return err
}

// survey finds every fault of the file before a model is loaded or an API paid.
func (r *run) survey(ctx context.Context) (*dataset.Output, error) {
	var latest *dataset.QuestionSet
	ids := map[string]bool{}
	answers := map[string]bool{}
	note := func(asks *dataset.QuestionSet) {
		if asks == nil || asks == latest {
			return
		}
		latest = asks
		for i, q := range asks.Questions {
			if !ids[q.ID] {
				ids[q.ID] = true
				r.ids = append(r.ids, q.ID)
			}
			for option := range q.Labels {
				answers[asks.Answer(i, option).Text] = true
			}
		}
	}
	note(r.source.QuestionSet)
	survey, err := r.source.Survey(func(row dataset.Row) error {
		note(row.QuestionSet)
		r.rows++
		r.texts += count(row.State != nil)
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(r.Asking.Log, plain.Line(survey.Note))
	return survey.Output(r.Out, r.columns(), slices.Sorted(maps.Keys(answers)))
}

// settings are stored in the journal, so their names and digests must stay as they are.
func (r *run) settings() map[string]string {
	settings := map[string]string{"calibration": r.Calibration, "text columns": r.Read.TextColumn, "questions": ""}
	if r.source.QuestionSet != nil {
		digest := sha256.Sum256(fmt.Appendf(nil, "[%q]", r.source.QuestionSet.RequestJSON))
		settings["questions"] = fmt.Sprintf("%x", digest)
	}
	return settings
}

func (r *run) requests(visit func(bulk.Request) error) error {
	return r.source.Rows(func(row dataset.Row) error { return visit(r.requestOf(row)) })
}

func (r *run) requestOf(row dataset.Row) bulk.Request {
	return bulk.Request{State: row.State, QuestionSet: row.QuestionSet, Place: r.source.At(row.Line)}
}

// write fails unless the rows that were read, answered and written agree.
func (r *run) write(ctx context.Context, w io.Writer, output *dataset.Output, job *bulk.Job, tally *tally) error {
	err := output.Write(w, func(row dataset.Row) ([]model.Field, error) {
		result, err := job.Result(tally.rows, r.requestOf(row))
		if err != nil {
			return nil, err
		}
		tally.add(row, result)
		return r.cells(row, result), ctx.Err()
	})
	if err != nil {
		return err
	}
	if tally.rows != r.rows || tally.answered != tally.bill.Rows {
		return fmt.Errorf("%d rows were read and %d answered, but %d came to be written, with %d answers; "+
			"check that nothing is changing %s", r.rows, tally.bill.Rows, tally.rows, tally.answered, r.source.Name)
	}
	return nil
}
