package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/bench"
	"gavel/internal/plain"
	"gavel/target"
)

const driftHelp = `Drift asks MODEL the same questions in fp32 and in each reduced precision, and shows
how far the answers move, beside speed, memory and cost.

Each gets one verdict. It is faithful if, on at least 1,000 distinct questions of which fp32
is unsure of a quarter, 99.7% of the answers stay (ties left out), the mean move is at most
0.01 and its 99th percentile at most 0.08, both as answered and at temperature 0.5.
One precision is in memory at a time.

Each TARGET is measured against fp32 too. It is written as for bench: the URL of
another server on the same weights, or NAME=MODEL,OPTION=VALUE... for other settings.
If MODEL is a URL, that server is the reference, and only the TARGETs are compared.

With the same --out, a later command measures only what the file lacks.`

func newDriftCommand() *cobra.Command {
	var config bench.Config
	defaults := target.Defaults{Loading: target.NewLoading(), Isolated: true}
	var precisions []string
	var report reportFlags
	cmd := &cobra.Command{
		Use:   "drift MODEL [TARGET...]",
		Short: "Measure how far reduced precision moves the answers",
		Long:  driftHelp,
		Example: "  gavel drift MODEL --out drift.jsonl\n" +
			"  gavel drift MODEL --precisions fp16 --out drift.jsonl\n" +
			"  gavel drift MODEL --workload tickets.csv --questions questions.json --hourly 0.10\n" +
			"  gavel drift MODEL peer=http://127.0.0.1:8000 --precisions fp32 --out drift.jsonl",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, specs []string) (err error) {
			config.Targets, err = defaults.ParseDrift(specs, precisions, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			config.CacheDir = defaults.Loading.CacheDir()
			return measure(cmd, bench.Drift, config, report)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&precisions, "precisions", nil,
		"what to compare with fp32: bf16, fp16, int16, hybrid, int8, auto, "+
			"or fp32 for none (default bf16, int8 where the device has it, and auto)")
	flags.StringSliceVar(&config.Workloads, "workload", nil,
		"mixed, another of bench's workloads, a file of examples or a log (default mixed)")
	flags.IntVar(&config.Limit, "limit", 0,
		"size of a seeded sample of the questions; a verdict takes 1,000 (default all)")
	flags.StringVar(&config.Out, "out", "",
		"result `file`; an existing one is resumed or extended (default drift-DATE-TIME.jsonl)")
	registerWorkloadFlags(flags, &config)
	defaults.Loading.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "precision" {
			flags.AddFlag(flag)
		}
	})
	defaults.Price.Register(flags)
	report.register(flags)
	plain.GroupFlags(flags, "Files", "wrong-rows")
	return cmd
}
