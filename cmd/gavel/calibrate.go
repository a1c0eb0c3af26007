package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"gavel/bench/workload"
	"gavel/calibrate"
	"gavel/internal/plain"
	"gavel/target"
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
		Long: "Calibrate fits a temperature for each question on one part of a labelled file, and finds the\n" +
			"threshold above which its answers reach a wanted accuracy. It tests both on the rest.\n\n" +
			"FILE and --questions are read as `gavel bench` reads them. FILE may be a log of requests\n" +
			"and replies. Its answers are then the labels, and --accuracy is the agreement with them.\n" +
			"Only the fitted questions change; any other is answered as before.",
		Example: "  gavel calibrate MODEL tickets.csv --questions questions.json --accuracy 0.95\n" +
			"  gavel calibrate MODEL jev-calls.jsonl\n" +
			"  gavel serve MODEL --calibration calibration.json",
		Args: cobra.ExactArgs(2),
		RunE: f.calibrate,
	}
	flags := cmd.Flags()
	registerExampleFlags(flags, &f.read)
	flags.IntVar(&f.read.Limit, "limit", 0, "size of a seeded sample of the examples (default all)")
	flags.Float64Var(&f.config.Holdout, "holdout", 0.5, "`share` of the examples that tests the fit")
	flags.Float64Var(&f.config.Accuracy, "accuracy", 0.95,
		"the wanted precision: the `share` of right answers above a threshold")
	flags.StringVar(&f.config.Out, "out", "calibration.json",
		"`file` to write; one for the same checkpoint is added to")
	plain.GroupFlags(flags, "", "questions", "text-column")
	plain.GroupFlags(flags, "Sampling", "holdout", "limit", "seed")
	flags.AddFlagSet(f.load.FlagSet)
	return cmd
}

func (f *calibrateFlags) calibrate(cmd *cobra.Command, args []string) (err error) {
	if f.read.Limit < 0 {
		return fmt.Errorf("--limit is %d; give a number of examples, or 0 for all", f.read.Limit)
	}
	stderr := cmd.ErrOrStderr()
	source, err := f.localModel(args[0])
	if err != nil {
		return err
	}
	f.read.CacheDir = f.load.CacheDir()
	f.read.Stdin = cmd.InOrStdin()
	f.read.Log = stderr
	f.config.Progress = stderr
	if err := f.readExamples(cmd.Context(), args[1]); err != nil {
		return err
	}
	if err := f.config.Check(); err != nil {
		return err
	}
	m, err := f.load.Open(cmd.Context(), source, stderr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()

	// A report comes even when the file could not be written.
	report, err := calibrate.Run(cmd.Context(), m, f.config)
	_, printErr := fmt.Fprint(cmd.OutOrStdout(), report)
	if err != nil || printErr != nil {
		return errors.Join(err, printErr)
	}
	fmt.Fprintf(stderr, "\nTo use it: gavel serve %s --calibration %s\n",
		plain.Quoted(source), plain.Quoted(f.config.Out))
	return nil
}

// localModel takes a target as the other commands do, and moves its options to the loading flags.
func (f *calibrateFlags) localModel(spec string) (source string, err error) {
	if info, err := os.Stat(spec); err == nil && info.IsDir() {
		return spec, nil
	}
	targets, err := target.Defaults{Loading: f.load}.Parse([]string{spec}, io.Discard)
	switch {
	case err != nil:
		return "", err
	case !targets[0].IsLocal():
		return "", errors.New("a calibration belongs to the weights that gavel loads, not to a URL; " +
			"name the model that is served there, or measure the URL with gavel bench")
	case targets[0].Extra != "":
		return "", errors.New("calibrate takes no extra; put those fields in the file of questions")
	}
	for name, value := range targets[0].Flags {
		err = errors.Join(err, f.load.Set(name, value))
	}
	return targets[0].Source, err
}
