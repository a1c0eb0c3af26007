package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"gavel/bench/workload"
	"gavel/calibrate"
	"gavel/internal/plain"
	"gavel/internal/target"
	"gavel/internal/tree"
	"gavel/model"
)

type calibrateFlags struct {
	read   workload.Options
	config calibrate.Config
	load   *target.Loading
}

func newCalibrateCommand() *cobra.Command {
	f := calibrateFlags{load: target.NewLoading()}
	cmd := &cobra.Command{
		Use:   "calibrate MODEL FILE",
		Short: "Fit a model's probabilities to labelled examples",
		Long: "Calibrate fits a temperature on one part of a labelled CSV or JSONL file, tests it on the\n" +
			"rest, and finds the confidence above which answers reach a wanted accuracy.\n\n" +
			"FILE and --question are read as `gavel bench` reads them.",
		Example: "  gavel calibrate MODEL tickets.csv --question question.json --accuracy 0.95\n" +
			"  gavel serve MODEL --calibration calibration.json",
		Args: cobra.ExactArgs(2),
		RunE: f.calibrate,
	}
	flags := cmd.Flags()
	registerExampleFlags(flags, &f.read)
	flags.IntVar(&f.read.Limit, "limit", 0, "size of a seeded sample of the examples (default all)")
	flags.Float64Var(&f.config.Holdout, "holdout", 0.5, "`share` of the examples that tests the fit")
	flags.Float64Var(&f.config.Accuracy, "accuracy", 0.95, "`share` of right answers to find a threshold for")
	flags.StringVar(&f.config.Out, "out", "calibration.json", "`file` to write; one for the same checkpoint is added to")
	flags.AddFlagSet(f.load.FlagSet)
	return cmd
}

func (f *calibrateFlags) calibrate(cmd *cobra.Command, args []string) (err error) {
	if f.read.Limit < 0 {
		return fmt.Errorf("--limit is %d; give a number of examples, or 0 for all", f.read.Limit)
	}
	stderr := cmd.ErrOrStderr()
	f.read.CacheDir, f.read.Log, f.config.Progress = f.load.CacheDir(), stderr, stderr
	if f.config.Examples, err = readExamples(cmd.Context(), args[1], f.read); err != nil {
		return err
	}
	if err := f.config.Check(); err != nil {
		return err
	}
	m, err := f.load.Open(cmd.Context(), args[0], stderr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()

	// A report comes even when the file could not be written.
	report, err := calibrate.Run(cmd.Context(), m, f.config)
	if _, printErr := fmt.Fprint(cmd.OutOrStdout(), report); err != nil || printErr != nil {
		return errors.Join(err, printErr)
	}
	fmt.Fprintf(stderr, "\nTo use it: gavel serve %q --calibration %q\n", args[0], f.config.Out)
	return nil
}

// readExamples reads a file, or a built-in workload, in a seeded order.
func readExamples(ctx context.Context, name string, o workload.Options) (examples []calibrate.Example, err error) {
	if err := o.Check(name); err != nil {
		return nil, err
	}
	w, err := workload.Open(ctx, name, o)
	if err != nil {
		return nil, err
	}
	for _, note := range w.Notes {
		fmt.Fprintln(o.Log, plain.Line(note))
	}
	shared, err := model.ParseRequest(tree.JSON(tree.With(w.Request, "state", model.Text(""))))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Question, err)
	}
	for _, item := range w.Items(0) {
		if item.Label == nil || w.Varied {
			return nil, fmt.Errorf("%s has no labels for one question; use routing, bird or a labelled file", name)
		}
		request := *shared
		request.State, _ = model.ParseValue(item.State) // A workload's states are valid.
		examples = append(examples, calibrate.Example{ID: item.ID, Request: &request, Truth: slices.Index(w.Questions[0].Labels, *item.Label)})
	}
	return examples, nil
}
