package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"gavel/bench/internal/record"
	"gavel/dataset"
)

// mostLogBytes bounds the states of a log that are held in memory.
const mostLogBytes = 256 << 20

func openFile(ctx context.Context, path string, options Options) (*Workload, error) {
	source, err := dataset.Open(ctx, path, options.Options)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no workload or file %q; use routing, bird, bird-243, bird-agent, short, "+
			"route, multi, cells, mixed or the path of a file of examples", path)
	}
	if err != nil {
		return nil, err
	}
	defer source.Close()
	w := &Workload{Name: filepath.Base(path), ownQuestions: source.QuestionSet == nil}
	w.byQuestion = w.ownQuestions || len(source.QuestionSet.Questions) > 1
	if source.IsLog() {
		err = w.readLog(ctx, source, options)
	} else {
		err = w.readTable(ctx, source)
	}
	w.Size = len(w.pool)
	if !w.Varied {
		for i := range w.pool {
			w.pool[i].own = nil
		}
	}
	return w, err
}

func (w *Workload) readTable(ctx context.Context, source *dataset.Source) error {
	file, err := source.Read(ctx)
	if err != nil {
		return err
	}
	w.Notes = []string{file.Note}
	for i, example := range file.Examples {
		item := w.newItem(example)
		if !w.ownQuestions {
			item.Key = strconv.Itoa(i + 1)
		}
		w.pool = append(w.pool, item)
	}
	return nil
}

// readLog holds twice the sample at most, so that a log of any length can be sampled.
func (w *Workload) readLog(ctx context.Context, source *dataset.Source, options Options) error {
	w.log = &record.CallLog{}
	held := 0
	read, err := source.Calls(func(example dataset.Example) error {
		reply := example.Call.Reply
		w.log.Add(reply)
		item := w.newItem(example)
		item.Key = strconv.Itoa(example.Line) // The lines of a batch share an id.
		item.Logged = reply.Answers
		item.usage = record.UsageOf(reply)
		w.pool = append(w.pool, item)
		held += len(item.State)
		if options.Limit > 0 && len(w.pool)/2 >= options.Limit {
			shuffle(w.pool, options.Seed)
			w.pool = w.pool[:options.Limit]
			held = 0
		}
		if held > mostLogBytes {
			return fmt.Errorf("%s has more than %d MiB of text; take a sample with --limit", w.Name, mostLogBytes>>20)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	w.log.AddLeftOut(read)
	w.Notes = []string{read.Note}
	return nil
}

// newItem also makes the first example's questions the workload's, and notes if a later one has others.
func (w *Workload) newItem(example dataset.Example) Item {
	item := Item{ID: example.ID, State: example.State, tags: example.Tags, own: workloadOf(example.QuestionSet)}
	if w.raw == nil {
		set := example.QuestionSet
		w.Request, w.Questions, w.raw = set.Request, set.Questions, set.RequestJSON
	}
	if !bytes.Equal(example.QuestionSet.RequestJSON, w.raw) {
		w.Varied = true
	}
	if w.byQuestion {
		item.truths = truthsOf(example)
	} else {
		item.Label = example.Labels[0]
	}
	return item
}

func workloadOf(set *dataset.QuestionSet) *Workload {
	return &Workload{Request: set.Request, Questions: set.Questions, raw: set.RequestJSON}
}

func truthsOf(example dataset.Example) []record.Truth {
	truths := make([]record.Truth, len(example.Labels))
	for i, label := range example.Labels {
		truths[i].Label = label
		if example.Golds != nil {
			truths[i].Gold, truths[i].Level = example.Golds[i].Probabilities, example.Golds[i].Score
		}
	}
	return truths
}
