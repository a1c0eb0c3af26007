package workload

import (
	"bytes"
	"cmp"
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
	return w, err
}

func (w *Workload) readTable(ctx context.Context, source *dataset.Source) error {
	file, err := source.Read(ctx)
	if err != nil {
		return err
	}
	w.Notes = []string{file.Note}
	for i, example := range file.Examples {
		if w.ownQuestions {
			w.add(example, example.ID)
		} else {
			w.add(example, strconv.Itoa(i+1))
		}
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
		// The bodies would fill the memory. The line is the key, as those of a batch share an id.
		example.Call = &dataset.Call{Reply: dataset.Reply{Answers: reply.Answers, Usage: reply.Usage}}
		w.add(example, strconv.Itoa(example.Line))
		held += len(example.State)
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

// add makes the first example's questions the workload's, and notes if a later one has others.
func (w *Workload) add(example dataset.Example, key string) {
	w.QuestionSet = cmp.Or(w.QuestionSet, example.QuestionSet)
	if bytes.Equal(example.QuestionSet.RequestJSON, w.RequestJSON) {
		example.QuestionSet = w.QuestionSet
	} else {
		w.Varied = true
	}
	w.pool = append(w.pool, Item{Example: example, Key: key})
}
