package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gavel/bench/workload"
	"gavel/calibrate"
	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

// readExamples reads a file, a log or a built-in workload, in a seeded order.
func (f *calibrateFlags) readExamples(ctx context.Context, name string) error {
	if err := f.read.Check(name); err != nil {
		return err
	}
	w, err := workload.Open(ctx, name, f.read)
	if err != nil {
		return err
	}
	for _, note := range w.Notes {
		fmt.Fprintln(f.read.Log, plain.Line(note))
	}
	examples, own, err := examplesOf(w)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", cmp.Or(f.read.Question, name), err)
	case len(examples) == 0 && own > 0:
		return fmt.Errorf("every answer in %s is a local model's own, which shows nothing of its errors; "+
			"use a log that was kept under --shadow, or labelled rows", name)
	case len(examples) == 0 || name == workload.Mixed:
		return fmt.Errorf("%s has no labels for questions that its rows share; "+
			"use routing, bird or a labelled file", name)
	case own > 0:
		fmt.Fprintf(f.read.Log, "Left out %s answer(s) that a local model gave, and not its fallback.\n",
			plain.Count(own))
	}
	f.config.Examples = examples
	f.config.FromLog = w.IsLog()
	return nil
}

// examplesOf leaves out, and counts, a log's answers that are a local model's own.
func examplesOf(w *workload.Workload) (examples []calibrate.Example, own int, err error) {
	parsed := map[*dataset.QuestionSet]*model.Request{}
	for _, item := range w.Items(0) {
		asked := item.QuestionSet
		if parsed[asked] == nil {
			parsed[asked], err = model.ParseRequest(tree.JSON(tree.With(asked.Request, "state", "")))
			if err != nil {
				return nil, 0, err
			}
		}
		request := *parsed[asked]
		request.State, _ = model.ParseValue(item.State) // A workload's states are valid.
		for i, label := range item.Labels {
			switch {
			case label == nil:
			case w.IsLog() && item.Call.Reply.Answers[i].Local:
				own++
			default:
				option := slices.Index(asked.Questions[i].Labels, *label)
				example := calibrate.Example{ID: item.ID, Request: &request, Question: i, Truth: option}
				examples = append(examples, example)
			}
		}
	}
	return examples, own, nil
}
