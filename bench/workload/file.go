package workload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"gavel/bench/internal/record"
	"gavel/dataset"
)

func openFile(path string, options Options) (*Workload, error) {
	file, err := dataset.Read(path, options.Options)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no workload or file %q; use routing, bird, bird-243, bird-agent, short, route, multi, cells, mixed or the path of a file of examples", path)
	} else if err != nil {
		return nil, err
	}
	w := asking(file.Asks)
	w.Name, w.Size, w.Notes, w.Varied = filepath.Base(path), len(file.Examples), []string{file.Note}, file.Varied
	w.ownQuestions = options.Question == ""
	w.byQuestion = w.ownQuestions || len(file.Questions) > 1
	for _, example := range file.Examples {
		item := Item{ID: example.ID, State: example.State, tags: example.Tags}
		if file.Varied {
			item.asks = asking(example.Asks)
		}
		if w.byQuestion {
			item.truths = truthsOf(example)
		} else {
			item.Label = example.Labels[0]
		}
		w.pool = append(w.pool, item)
	}
	return w, nil
}

func asking(asks *dataset.Asks) *Workload {
	return &Workload{Request: asks.Request, Questions: asks.Questions, spelling: asks.Spelling}
}

func truthsOf(example dataset.Example) []record.Truth {
	truths := make([]record.Truth, len(example.Labels))
	for i, label := range example.Labels {
		if truths[i].Label = label; example.Golds != nil {
			truths[i].Gold, truths[i].Level = example.Golds[i].Probabilities, example.Golds[i].Score
		}
	}
	return truths
}
