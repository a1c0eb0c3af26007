package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/bench/report"
	"gavel/target"
	"gavel/target/cost"
)

var reportFormats = map[string]string{".md": "markdown", ".csv": "csv", ".json": "json", ".html": "html", ".htm": "html"}

// billingFlags say how every command that prints a report works out costs.
type billingFlags struct {
	utilizations cost.Utilizations
	monthly      cost.Monthly
}

func (f *billingFlags) register(flags *pflag.FlagSet) {
	f.utilizations.Register(flags)
	f.monthly.Register(flags)
}

func (f *billingFlags) options(prices map[string]cost.Price) report.Options {
	return report.Options{Utilizations: f.utilizations, Prices: prices, Monthly: float64(f.monthly)}
}

func newReportCommand() *cobra.Command {
	var format, out string
	var prices []string
	var force bool
	var billing billingFlags
	cmd := &cobra.Command{
		Use:   "report FILE...",
		Short: "Turn benchmark results into tables and charts",
		Long: "Report summarises the files that `gavel bench` and `gavel drift` wrote, on any machine.\n" +
			"Targets that got the same questions share a table, and are compared with the first.",
		Example: "  gavel report a100.jsonl m4.jsonl --out report.html\n" +
			"  gavel report run.jsonl --monthly 1000000\n" +
			"  gavel report run.jsonl --price NAME,hourly=0.10 --format markdown",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			repriced, err := target.ParsePrices(prices)
			if err != nil {
				return err
			}
			summary, err := report.Load(paths, billing.options(repriced))
			if err != nil {
				return err
			}
			format = cmp.Or(format, reportFormats[strings.ToLower(filepath.Ext(out))], "table")
			if out == "" {
				return summary.Write(cmd.OutOrStdout(), format)
			}
			return saveReport(summary, format, out, paths, force)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&format, "format", "", "table, markdown, csv, json or html (default: by the extension of --out, else table)")
	flags.StringVar(&out, "out", "", "`file` to write, in place of standard output")
	flags.BoolVar(&force, "force", false, "let --out replace a file that is not a report of gavel's")
	flags.StringArrayVar(&prices, "price", nil, "another price for a target, as `NAME,hourly=0.1` with bench's price options")
	billing.register(flags)
	return cmd
}

func saveReport(summary *report.Report, format, out string, inputs []string, force bool) error {
	existing, _ := os.Stat(out)
	overwritesResults := existing != nil && strings.EqualFold(filepath.Ext(out), ".jsonl")
	for _, path := range inputs {
		input, _ := os.Stat(path)
		overwritesResults = overwritesResults || os.SameFile(existing, input)
	}
	if overwritesResults {
		return fmt.Errorf("the report would overwrite the results in %s; choose another --out", out)
	}
	if existing != nil && existing.Mode().IsRegular() && existing.Size() > 0 && !force && !report.IsReport(out) {
		return fmt.Errorf("%s exists, and is not a report that gavel wrote; choose another --out, or add --force to replace it", out)
	}
	var text bytes.Buffer
	if err := summary.Write(&text, format); err != nil {
		return err
	}
	if err := os.WriteFile(out, text.Bytes(), 0o644); err != nil {
		return fmt.Errorf("cannot write the report: %w; choose another --out", err)
	}
	return nil
}
