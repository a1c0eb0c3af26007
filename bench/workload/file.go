package workload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"gavel/bench/internal/record"
	"gavel/dataset"
)

func openFile(ctx context.Context, path string, options Options) (*Workload, error) {
	file, err := dataset.ReadContext(ctx, path, options.Options)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no workload or file %q; use routing, bird, bird-243, bird-agent, short, "+
			"route, multi, cells, mixed or the path of a file of examples", path)
	}
	if err != nil {
		return nil, err
	}
	w := asking(file.Asks)
	w.Name = filepath.Base(path)
	w.Size = len(file.Examples)
	w.Notes = []string{file.Note}
	w.Varied = file.Varied
	w.ownQuestions = options.Question == ""
	w.byQuestion = w.ownQuestions || len(file.Questions) > 1
	if file.Log != nil {
		w.log = &record.CallLog{}
		w.log.AddLeftOut(file.Log)
	}
	for i, example := range file.Examples {
		item := Item{ID: example.ID, State: example.State, tags: example.Tags}
		if !w.ownQuestions {
			item.Key = strconv.Itoa(i + 1)
		}
		if file.Varied {
			item.own = asking(example.Asks)
		}
		if w.byQuestion {
			item.truths = truthsOf(example)
		} else {
			item.Label = example.Labels[0]
		}
		if w.log != nil {
			item.Logged = example.Call.Reply.Answers
			item.usage = record.UsageOf(example.Call.Reply)
			w.log.Add(example.Call.Reply)
		}
		w.pool = append(w.pool, item)
	}
	return w, nil
}

func asking(asks *dataset.Asks) *Workload {
	return &Workload{Request: asks.Request, Questions: asks.Questions, raw: asks.Spelling}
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
