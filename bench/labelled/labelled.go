// Package labelled lends the benchmark's reader of labelled files, and its
// statistics, to programs that ask a model directly.
package labelled

import (
	"context"
	"fmt"
	"io"
	"slices"

	"gavel/bench/internal/stats"
	"gavel/bench/internal/workload"
	"gavel/model"
)

// Options are the settings of `gavel bench` that have the same names.
type Options struct {
	Question, TextColumn, LabelColumn string
	Data, CacheDir                    string
	Log                               io.Writer
	Limit                             int
	Seed                              uint64
}

// Example is a request with one question.
type Example struct {
	// ID counts a file's examples from 1.
	ID      string
	Request *model.Request
	// Truth is the index of the right option.
	Truth int
}

// Read returns the examples of a file, or of a built-in workload, in a seeded
// order. The notes tell the user how the file was read.
func Read(ctx context.Context, name string, o Options) (examples []Example, notes []string, err error) {
	if workload.IsBuiltin(name) && o.Question+o.TextColumn+o.LabelColumn != "" {
		return nil, nil, fmt.Errorf("%s is a built-in workload with its own question; for a file of that name, write ./%[1]s", name)
	}
	w, err := workload.Open(ctx, name, workload.Options{
		Question: o.Question, TextColumn: o.TextColumn, LabelColumn: o.LabelColumn, Limit: o.Limit, Seed: o.Seed,
		Data: o.Data, CacheDir: o.CacheDir, Log: o.Log,
	})
	if err != nil {
		return nil, nil, err
	}
	shared, err := model.ParseRequest(w.Request.With("state", []byte(`""`)).JSON())
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", o.Question, err)
	}
	for _, item := range w.Items(0) {
		if item.Label == nil {
			return nil, nil, fmt.Errorf("%s has no labels; use routing, bird or a labelled file", name)
		}
		request := *shared
		if request.State, err = model.ParseValue(item.State); err != nil {
			return nil, nil, fmt.Errorf("%s, example %s: %w", name, item.ID, err)
		}
		examples = append(examples, Example{item.ID, &request, slices.Index(w.Questions[0].Labels, *item.Label)})
	}
	return examples, w.Notes, nil
}

// Outcome is an answer, and the index of the right option.
type Outcome struct {
	model.Answer
	Truth int
}

// Right reports whether the likeliest option is the right one.
func (o Outcome) Right() bool { return o.chosen() == o.Truth }

func (o Outcome) chosen() int { return slices.Index(o.Probabilities, slices.Max(o.Probabilities)) }

// Calibration returns the expected calibration error and the Brier score of one
// or more outcomes.
func Calibration(outcomes []Outcome) (ece, brier float64) {
	forecasts := make([]stats.Forecast, len(outcomes))
	for i, o := range outcomes {
		forecasts[i] = stats.Forecast{Probabilities: o.Probabilities, Chosen: o.chosen(), Truth: o.Truth}
	}
	c := stats.Calibrate(forecasts)
	return c.ECE, c.Brier
}

// Interval returns the 95% Wilson interval of an accuracy.
func Interval(right, total int) (low, high float64) {
	return stats.Wilson(float64(right)/float64(total), total)
}
