package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"gavel/label"
	"gavel/model"
	"gavel/target"
	"gavel/target/cost"
)

const labelHelp = `Label asks every question about every row of FILE, and writes the file back with two
columns for each question: ID_answer, and ID_probability of that answer.

FILE is CSV, JSONL, Parquet or xlsx, or - for standard input. TARGET is a model or a URL,
as in ` + "`gavel bench`" + `. With --out, a run that was stopped resumes when its command is repeated.`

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
		Example: "  gavel label MODEL tickets.csv --questions questions.json --text-column subject,body --out labelled.csv\n" +
			"  gavel label http://127.0.0.1:8008 - --questions questions.json < tickets.jsonl > labelled.jsonl",
		Args: cobra.ExactArgs(2),
		RunE: f.label,
	}
	c, flags := &f.config, cmd.Flags()
	c.Read.Register(flags)
	flags.StringVar(&c.Out, "out", "-", "`file` to write, in the format of its extension; - is standard output")
	flags.BoolVar(&c.Force, "force", false, "replace the file at --out")
	flags.BoolVar(&c.SkipFailed, "skip-failed", false, "write the file although some rows got no answer, and leave their answers empty")
	flags.Var((*cost.Share)(&c.Threshold), "threshold", fmt.Sprintf("count the answers less probable than this (default: each question's calibrated one, or %v)", label.DefaultThreshold))
	countFlag(flags, &c.Concurrency, "concurrency", 0, "have at most `N` rows in flight (default: 256 to gavel, and 32 to other targets)")
	flags.IntVar(&c.Retries, "retries", 5, "times to send a row again after an outage or a 429")
	timeoutFlag(flags, &c.Timeout, "timeout", 2*time.Minute, "give up an attempt at a URL after `TIME`")
	f.calibration.register(flags)
	flags.AddFlagSet(f.defaults.Loading.FlagSet)
	f.defaults.Price.Register(flags)
	return cmd
}

func (f *labelFlags) label(cmd *cobra.Command, args []string) error {
	c := &f.config
	switch {
	case c.Out == "":
		return errors.New("--out is empty; name the file to write, or - for standard output")
	case c.Retries < 0:
		return errors.New("--retries must be 0 or more")
	}
	c.In, c.Stdout, c.Log = args[1], cmd.OutOrStdout(), cmd.ErrOrStderr()
	targets, err := f.defaults.Parse(args[:1], c.Log)
	if err != nil {
		return err
	}
	c.Target = targets[0]
	if err := f.calibrate(); err != nil {
		return err
	}
	if c.In == "-" {
		c.Read.Stdin = interruptible(cmd.Context(), cmd.InOrStdin())
	}
	summary, err := label.Run(cmd.Context(), *c)
	if err != nil {
		return err
	}
	if c.Out == "-" {
		_, err = fmt.Fprint(c.Log, "\n", summary)
	} else {
		_, err = fmt.Fprint(c.Stdout, summary)
	}
	return err
}

func (f *labelFlags) calibrate() error {
	c := &f.config
	if len(f.calibration.paths) == 0 {
		return nil
	}
	if c.Target.Start == nil {
		return errors.New("--calibration applies to a model that gavel loads itself; set it on the server at that URL")
	}
	if err := f.calibration.read(); err != nil {
		return err
	}
	text, err := os.ReadFile(f.calibration.paths[0])
	c.Calibration = fmt.Sprintf("%x", sha256.Sum256(text))
	c.Target.Adapt = func(m model.Model) (model.Model, error) {
		calibrated, err := f.calibration.apply([]model.Model{m}, c.Log)
		if err != nil {
			return nil, err
		}
		return calibrated[0], nil
	}
	return err
}

// interruptible ends a wait for input when ctx does.
func interruptible(ctx context.Context, input io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, input)
		writer.CloseWithError(err)
	}()
	return reader
}
