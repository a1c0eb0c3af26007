// Package label answers questions about every row of a file, and writes the file back with the answers.
//
// It reads the file three times, a row at a time: to check it, to ask, and to write. Between
// the last two the answers lie in a journal on disk, from which a stopped run resumes.
package label

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/target"
)

// DefaultThreshold is for the answers that come with none of their own.
const DefaultThreshold = 0.9

// Config describes a run.
type Config struct {
	Target target.Target
	// Calibration tells apart the calibrations that Target may be under.
	Calibration string
	// In and Out are paths, or "-" for Read.Stdin and Stdout.
	In, Out string
	Read    dataset.Options
	// Force replaces a file at Out, and SkipFailed writes it although some rows got no answer.
	Force, SkipFailed bool
	// Threshold, unless 0, replaces every answer's own.
	Threshold float64
	// Concurrency is the most rows in flight. At 0 it goes by the target.
	Concurrency, Retries int
	Timeout              time.Duration
	Stdout, Log          io.Writer
}

// run is a Config with its file open.
type run struct {
	Config
	source  *dataset.Source
	journal *journal
	// texts counts the rows that have one.
	texts int
	// ids are the questions' in the order of their columns, and most is the most that a row has.
	ids  []string
	most int
}

// Run labels a file, and returns a summary for people.
func Run(ctx context.Context, c Config) (summary string, err error) {
	out, err := newDestination(c)
	if err != nil {
		return "", err
	}
	r := &run{Config: c}
	if r.source, err = dataset.Open(c.In, c.Read); err != nil {
		return "", err
	}
	defer r.source.Close()
	output, err := r.survey(ctx)
	if err != nil {
		return "", err
	}
	if err := out.accept(output.Format); err != nil {
		return "", err
	}
	if r.journal, err = openJournal(out.journalPath(), r.most); err != nil {
		return "", err
	}
	defer func() {
		if r.journal.close(err == nil) {
			fmt.Fprintln(c.Log, plain.Line(fmt.Sprintf("The answers so far are in %s. To resume, repeat the command.", r.journal.path)))
		}
	}()

	failed, err := r.ask(ctx)
	if err != nil {
		return "", err
	}
	tally := newTally(c, r.ids, failed)
	if err := out.write(func(w io.Writer) error { return output.Write(w, r.filler(ctx, tally)) }); err != nil {
		return "", err
	}
	return tally.String(), nil
}

// survey finds every fault of the file before a model is loaded or an API paid.
func (r *run) survey(ctx context.Context) (*dataset.Output, error) {
	var latest *dataset.Asks
	ids, options := map[string]bool{}, map[string]bool{}
	note := func(asks *dataset.Asks) {
		if asks == nil || asks == latest {
			return
		}
		latest, r.most = asks, max(r.most, len(asks.Questions))
		for i, q := range asks.Questions {
			if !ids[q.ID] {
				ids[q.ID], r.ids = true, append(r.ids, q.ID)
			}
			for option := range q.Labels {
				options[asks.Answer(i, option).Text] = true
			}
		}
	}
	note(r.source.Asks)
	survey, err := r.source.Survey(func(row dataset.Row) error {
		if note(row.Asks); row.State != nil {
			r.texts++
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(r.Log, plain.Line(survey.Note))
	var columns []dataset.Column
	for _, id := range r.ids {
		columns = append(columns, dataset.Column{Name: id + answerSuffix}, dataset.Column{Name: id + probabilitySuffix, Numeric: true})
	}
	return survey.Output(r.Out, columns, slices.Sorted(maps.Keys(options)))
}

const answerSuffix, probabilitySuffix = "_answer", "_probability"

// filler gives the rows, which come in order, their cells from the journal.
func (r *run) filler(ctx context.Context, tally *tally) dataset.Filler {
	index := -1
	return func(row dataset.Row) (cells []model.Field, err error) {
		index++
		e, err := r.journal.read(index, row)
		if tally.add(row, e); row.Asks == nil {
			return nil, err
		}
		for i, q := range row.Asks.Questions {
			var name, probability model.Value
			if e != nil {
				name, probability = row.Asks.Answer(i, int(e.answers[i].Option)), e.answers[i].cell()
			}
			cells = append(cells, model.Field{Key: q.ID + answerSuffix, Value: name}, model.Field{Key: q.ID + probabilitySuffix, Value: probability})
		}
		return cells, errors.Join(err, ctx.Err())
	}
}
