package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/internal/plain"
	"gavel/label"
	"gavel/target"
	"gavel/target/bulk"
	"gavel/target/cost"
)

const labelHelp = `Label asks every question about every row of FILE, and writes the file back with two
columns for each question: ID_answer, and ID_probability of that answer.

FILE is CSV, JSONL, Parquet or xlsx, or - for standard input. TARGET is a model or a URL,
as in ` + "`gavel bench`" + `. With --out, a run that was stopped resumes when its command is repeated,
even if rows were edited, added or sorted since.`

type labelFlags struct {
	config      label.Config
	defaults    target.Defaults
	calibration calibrationFlag
}

func newLabelCommand() *cobra.Command {
	f := labelFlags{defaults: target.Defaults{Loading: target.NewLoading()}}
	cmd := &cobra.Command{
		Use:   "label TARGET FILE",
		Short: "Answer questions about every row of a file",
		Long:  labelHelp,
		Example: "  gavel label MODEL tickets.csv --questions questions.json --text-column subject,body" +
			" --out labelled.csv\n" +
			"  gavel label http://127.0.0.1:8008 - --questions questions.json < tickets.jsonl > labelled.jsonl",
		Args: cobra.ExactArgs(2),
		RunE: f.label,
	}
	c := &f.config
	flags := cmd.Flags()
	c.Read.Register(flags)
	flags.StringVar(&c.Out, "out", "-", "`file` to write, in the format of its extension; - is standard output")
	flags.BoolVar(&c.Force, "force", false, "replace the file at --out")
	flags.BoolVar(&c.Review, "review", false,
		"add the columns ID_unsure and ID_answered_by and, for several questions, unsure")
	flags.Var((*cost.Share)(&c.Threshold), "threshold", fmt.Sprintf(
		"an answer less probable than this is unsure (default: each question's fitted one, or %v)",
		label.DefaultThreshold))
	f.calibration.register(flags)
	plain.GroupFlags(flags, "", "questions", "text-column")
	flags.AddFlagSet(askingFlags(&c.Asking))
	flags.AddFlagSet(f.defaults.Loading.FlagSet)
	f.defaults.Price.Register(flags)
	return cmd
}

func askingFlags(c *bulk.Config) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.BoolVar(&c.SkipFailed, "skip-failed", false,
		"write the file although some rows got no answer, and leave their answers empty")
	overflowFlag(flags, &c.Overflow, "`POLICY` for a row beyond the model's budgets: fit, windows, truncate or error "+
		"(default: fit, or the server's)")
	flags.BoolVar(&c.AllowModelChange, "allow-model-change", false,
		"go on when the target answers with another model than before, as a router does")
	countFlag(flags, &c.Concurrency, "concurrency", 0,
		"have at most `N` rows in flight (default: 256 to gavel, and 32 to other targets)")
	flags.IntVar(&c.Retries, "retries", bulk.DefaultRetries, "times to send a row again after an outage or a 429")
	timeoutFlag(flags, &c.Timeout, "timeout", bulk.DefaultTimeout, "give up an attempt at a URL after `TIME`")
	plain.GroupFlags(flags, "Asking")
	return flags
}

func (f *labelFlags) label(cmd *cobra.Command, args []string) error {
	c := &f.config
	switch {
	case c.Out == "":
		return errors.New("--out is empty; name the file to write, or - for standard output")
	case c.Asking.Retries < 0:
		return errors.New("--retries must be 0 or more")
	}
	c.In = args[1]
	c.Read.Stdin = cmd.InOrStdin()
	c.Stdout = cmd.OutOrStdout()
	c.Asking.Log = cmd.ErrOrStderr()
	targets, err := f.defaults.Parse(args[:1], c.Asking.Log)
	if err != nil {
		return err
	}
	c.Asking.Target = targets[0]
	if err := f.calibrate(); err != nil {
		return err
	}
	summary, err := label.Run(cmd.Context(), *c)
	if err != nil {
		return err
	}
	if c.Out == "-" {
		_, err = fmt.Fprint(c.Asking.Log, "\n", summary)
	} else {
		_, err = fmt.Fprint(c.Stdout, summary)
	}
	return err
}

func (f *labelFlags) calibrate() error {
	asking := &f.config.Asking
	if len(f.calibration.paths) == 0 {
		return nil
	}
	if !asking.Target.IsLocal() {
		return errors.New("--calibration applies to a model that gavel loads itself; set it on the server at that URL")
	}
	if err := f.calibration.read(); err != nil {
		return err
	}
	f.config.Calibration = fmt.Sprintf("%x", f.calibration.digests[0])
	asking.Target.Adapt = f.calibration.adapter(1, asking.Log)
	return nil
}
