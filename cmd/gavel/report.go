package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/bench/report"
	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/internal/replace"
	"gavel/target"
	"gavel/target/cost"
)

const reportHelp = `Report turns the results of bench and drift, or a server's --decision-log, into tables and charts.

Targets that got the same questions share a table, and are compared with the first.

A log that was written under --shadow gives the local model's agreement with the fallback, their
disagreements, and the share sent on and the bill at each threshold. The log's usage is priced as
hosted Jev's, unless its replies name another model. To price either side, use
--price log,input-price=DOLLARS and --price local,hourly=DOLLARS.`

var reportFormats = map[string]string{
	".md": "markdown", ".csv": "csv", ".json": "json", ".html": "html", ".htm": "html",
}

// reportFlags are those of every command that prints a report. Only report itself has the last four.
type reportFlags struct {
	options   report.Options
	prices    []string
	wrongRows string

	format, out string
	// force lets an output replace a file that gavel did not write.
	force bool
	read  dataset.Options
}

func (f *reportFlags) register(flags *pflag.FlagSet) {
	(*cost.Utilizations)(&f.options.Utilizations).Register(flags)
	(*cost.Monthly)(&f.options.Monthly).Register(flags)
	flags.StringArrayVar(&f.prices, "price", nil,
		"another price for a target or a log, as `NAME,hourly=0.1` or log,input-price=0.5, with bench's price options")
	plain.GroupFlags(flags, "Prices", "price")
	flags.StringVar(&f.wrongRows, "wrong-rows", "", "CSV `file` for the wrong answers, with their rows' ids")
}

// check holds the flags against the files that are read, so that a mistake costs no run.
func (f *reportFlags) check(out string, inputs []string) (err error) {
	f.options.Prices, err = target.ParsePrices(f.prices)
	switch {
	case err != nil || f.wrongRows == "":
		return err
	case filepath.Clean(out) == filepath.Clean(f.wrongRows):
		return errors.New("--out and --wrong-rows name one file; rename one")
	case !strings.EqualFold(filepath.Ext(f.wrongRows), ".csv"):
		return errors.New("--wrong-rows writes CSV; give it a name that ends in .csv")
	}
	return f.checkOutput("--wrong-rows", f.wrongRows, inputs)
}

// checkOutput lets a report replace only a report.
func (f *reportFlags) checkOutput(flag, out string, inputs []string) error {
	existing, _ := os.Stat(out)
	if existing == nil {
		return nil
	}
	isInput := slices.ContainsFunc(inputs, func(path string) bool {
		input, _ := os.Stat(path)
		return os.SameFile(existing, input)
	})
	switch {
	case isInput || strings.EqualFold(filepath.Ext(out), ".jsonl"):
		return fmt.Errorf("the report would overwrite the results in %s; choose another %s", out, flag)
	case existing.Mode().IsRegular() && existing.Size() > 0 && !f.force && !report.IsReport(out):
		return fmt.Errorf("%s exists, and is not a report that gavel wrote; choose another %s, "+
			"or replace it with gavel report --force", out, flag)
	}
	return nil
}

// load makes a report, and with it any file of wrong rows, which appears whole or not at all.
func (f *reportFlags) load(ctx context.Context, paths ...string) (summary *report.Report, err error) {
	if f.wrongRows == "" {
		return report.Open(ctx, paths, f.read, f.options)
	}
	file, err := replace.Begin(f.wrongRows)
	if err != nil {
		return nil, fmt.Errorf("--wrong-rows: %w", err)
	}
	err = file.Write(0o666, func(w io.Writer) (err error) {
		f.options.WrongRows = w
		summary, err = report.Open(ctx, paths, f.read, f.options)
		return err
	})
	return summary, err
}

func newReportCommand() *cobra.Command {
	var c reportFlags
	cmd := &cobra.Command{
		Use:   "report FILE...",
		Short: "Turn benchmark results or a decision log into tables and charts",
		Long:  reportHelp,
		Example: "  gavel report run.jsonl --out report.html\n" +
			"  gavel report a100.jsonl m4.jsonl --monthly 1000000 --format markdown\n" +
			"  gavel report decisions.jsonl --price local,hourly=0.10 --wrong-rows disagreements.csv",
		Args: cobra.MinimumNArgs(1),
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.format, "format", "",
		"table, markdown, csv, json or html (default: by the extension of --out, else table)")
	flags.StringVar(&c.out, "out", "", "`file` to write, in place of standard output")
	flags.BoolVar(&c.force, "force", false, "let --out or --wrong-rows replace a file that is not a report of gavel's")
	c.read.RegisterLog(flags)
	c.register(flags)
	plain.GroupFlags(flags, "", "price")
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, paths []string) error {
	if err := cmp.Or(f.check(f.out, paths), f.checkOutput("--out", f.out, paths)); err != nil {
		return err
	}
	f.read.Stdin = cmd.InOrStdin()
	summary, err := f.load(cmd.Context(), paths...)
	if err != nil {
		return err
	}
	format := cmp.Or(f.format, reportFormats[strings.ToLower(filepath.Ext(f.out))], "table")
	if f.out == "" {
		return summary.Write(cmd.OutOrStdout(), format)
	}
	var text bytes.Buffer
	if err := summary.Write(&text, format); err != nil {
		return err
	}
	if err := os.WriteFile(f.out, text.Bytes(), 0o644); err != nil {
		return fmt.Errorf("cannot write the report: %w; choose another --out", err)
	}
	return nil
}
