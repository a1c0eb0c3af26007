package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"gavel/bench/labelled"
	"gavel/calibrate"
	"gavel/internal/plain"
)

func init() { commands = append(commands, newCalibrateCommand) }

type calibrateFlags struct {
	read   labelled.Options
	config calibrate.Config
	load   loadFlags
}

func newCalibrateCommand() *cobra.Command {
	var f calibrateFlags
	cmd := &cobra.Command{
		Use:   "calibrate MODEL FILE",
		Short: "Fit a model's probabilities to labelled examples",
		Long: "Calibrate fits a temperature on one part of a labelled CSV or JSONL file, tests it on the\n" +
			"rest, and finds the confidence above which answers reach a wanted accuracy.\n\n" +
			"FILE and --question are read as `gavel bench` reads them.",
		Example: "  gavel calibrate laya tickets.csv --question question.json --accuracy 0.95\n" +
			"  gavel serve laya --calibration calibration.json",
		Args: cobra.ExactArgs(2),
		RunE: f.calibrate,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.read.Question, "question", "", "JSON `file` with the question that the labels answer")
	flags.StringVar(&f.read.TextColumn, "text-column", "", "column or key of the text, if it has no usual name")
	flags.StringVar(&f.read.LabelColumn, "label-column", "", "column or key of the label, if it has no usual name")
	flags.IntVar(&f.read.Limit, "limit", 0, "size of a seeded sample of the examples (default all)")
	flags.Uint64Var(&f.read.Seed, "seed", 0, "seed of the sample and its split")
	flags.Float64Var(&f.config.Holdout, "holdout", 0.5, "`share` of the examples that tests the fit")
	flags.Float64Var(&f.config.Accuracy, "accuracy", 0.95, "`share` of right answers to find a threshold for")
	flags.StringVar(&f.config.Out, "out", "calibration.json", "`file` to write; one for the same checkpoint is added to")
	f.load.register(flags)
	return cmd
}

func (f *calibrateFlags) calibrate(cmd *cobra.Command, args []string) (err error) {
	if f.read.Limit < 0 {
		return fmt.Errorf("--limit is %d; give a number of examples, or 0 for all", f.read.Limit)
	}
	stderr := cmd.ErrOrStderr()
	examples, notes, err := labelled.Read(cmd.Context(), args[1], f.read)
	if err != nil {
		return err
	}
	for _, note := range notes {
		fmt.Fprintln(stderr, plain.Line(note))
	}
	f.config.Examples, f.config.Progress = examples, stderr
	if err := f.config.Check(); err != nil {
		return err
	}
	m, err := f.load.open(cmd.Context(), args[0], stderr)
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
