package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/bench"
	"gavel/bench/report"
	"gavel/bench/workload"
	"gavel/target"
)

const benchHelp = `Bench asks every target the same questions, and reports accuracy, client and server
latency, and cost. Other targets are compared with the first. With two on labelled
rows, it also prices the cascade in which the cheaper falls back on the other.

A TARGET is [NAME=]SOURCE[,OPTION=VALUE...], and a SOURCE is one of:
  a MODEL, which bench serves itself on loopback
  the URL of a server with /v1/systemone
  a URL that ends in /chat/completions

Options of a target:
  model=NAME        the request's "model" (default jev-latest; chat needs one)
  key-env=VARIABLE  the environment variable that holds its key
  extra={...}       JSON fields to add to its requests; null removes one
  dialect=openai    the URL takes OpenAI's decisions; api.openai.com implies it
  hardware=TEXT     its machine, for the record
  any price flag    such as hourly=0.5 or preset=jev; replaces the command's price,
                    which is for one machine or one API
  any loading flag  such as device=cuda or precision=int8, for a MODEL

With --workload bird-agent, each target is a chat model that explores SQLite databases
with tools, and ends with a database and a query. They are BIRD's, or those of --databases.`

func newBenchCommand() *cobra.Command {
	var config bench.Config
	defaults := target.Defaults{Loading: target.NewLoading()}
	var billing billingFlags
	var agent agentFlags
	cmd := &cobra.Command{
		Use:   "bench TARGET...",
		Short: "Measure accuracy, latency and cost",
		Long:  benchHelp,
		Example: "  gavel bench MODEL --limit 50\n" +
			"  gavel bench http://127.0.0.1:8008 --limit 50 --hourly 0.10\n" +
			"  gavel bench MODEL --workload tickets.csv --questions questions.json --hourly 0.10 --monthly 1000000\n" +
			"  gavel bench peer=http://127.0.0.1:8000 MODEL,precision=fp32 MODEL,precision=bf16 --workload cells\n" +
			"  gavel bench http://127.0.0.1:8080/v1/chat/completions,model=NAME --workload bird-agent --router MODEL --limit 50",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, specs []string) (err error) {
			if config.Targets, err = defaults.Parse(specs, cmd.ErrOrStderr()); err != nil {
				return err
			}
			if config.Repeat < 1 {
				return errors.New("--repeat must be above 0")
			}
			if cmd.Flags().Changed("max-cost") && config.MaxCost == 0 {
				return errors.New("--max-cost must be above 0")
			}
			if err := agent.apply(cmd, &config, defaults.Loading); err != nil {
				return err
			}
			config.CacheDir = defaults.Loading.CacheDir()
			return measure(cmd, bench.Run, config, billing)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&config.Workloads, "workload", nil, "routing, bird, bird-243, bird-agent, short, route, multi, cells, mixed, or a labelled CSV, JSONL, Parquet or xlsx file (default routing)")
	flags.IntVar(&config.Limit, "limit", 0, "size of a seeded sample of the questions (default all, and 50 for a cell)")
	flags.IntVar(&config.Repeat, "repeat", 1, "passes over the questions")
	flags.IntSliceVar(&config.Concurrency, "concurrency", nil, "requests in flight; a list such as 1,4,16 is a sweep (default 1)")
	flags.Float64SliceVar(&config.Rates, "rate", nil, "`requests` a second, sent whether or not earlier ones have ended; a list is a sweep")
	flags.StringVar(&config.Out, "out", "", "result `file`; an unfinished one is resumed (default bench-DATE-TIME.jsonl)")
	flags.Lookup("rate").DefValue = ""
	flags.Float64Var(&config.MaxCost, "max-cost", 0, "begin no attempt once APIs have charged so many `dollars` for the run")
	agent.register(flags, &config)
	registerWorkloadFlags(flags, &config)
	flags.AddFlagSet(defaults.Loading.FlagSet)
	defaults.Price.Register(flags)
	billing.register(flags)
	return cmd
}

// registerWorkloadFlags adds the flags that mean the same to bench and to drift.
func registerWorkloadFlags(flags *pflag.FlagSet, config *bench.Config) {
	registerExampleFlags(flags, &config.Options)
	flags.StringVar(&config.Labels, "labels", "", "the options of routing and bird: aliases with descriptions, real names only, or both names and descriptions (default aliases)")
	flags.IntVar(&config.Retries, "retries", 0, "times to send a request again after an outage or a 429; its latency includes them")
	flags.DurationVar(&config.Timeout, "timeout", bench.DefaultTimeout, "time after which an attempt is a service error")
}

// registerExampleFlags adds those that calibrate has too.
func registerExampleFlags(flags *pflag.FlagSet, o *workload.Options) {
	flags.Uint64Var(&o.Seed, "seed", 0, "seed of the sample and its order")
	flags.StringVar(&o.Data, "data", "", "`folder` with a copy of BIRD, in place of its download")
	o.Register(flags)
	o.RegisterLabels(flags)
}

// measure prints what run measured, even if it stopped early.
func measure(cmd *cobra.Command, run func(context.Context, bench.Config) error, config bench.Config, billing billingFlags) error {
	if config.Timeout <= 0 {
		return errors.New("--timeout must be above 0")
	}
	if config.Out == "" {
		config.Out = newResultName(cmd.Name(), time.Now())
	}
	config.Version, config.Log = buildVersion(), cmd.ErrOrStderr()
	stopped := run(cmd.Context(), config)
	if stopped != nil && !errors.Is(stopped, bench.ErrStopped) {
		return stopped
	}
	summary, err := report.Load([]string{config.Out}, billing.options(nil))
	if err == nil {
		err = summary.Write(cmd.OutOrStdout(), "table")
	}
	next := "for charts: gavel report %q --out report.html\n"
	if stopped != nil {
		next = "to resume, repeat the command with --out %q\n"
	}
	fmt.Fprintf(cmd.ErrOrStderr(), next, config.Out)
	return errors.Join(stopped, err)
}

func newResultName(command string, now time.Time) string {
	for ; ; now = now.Add(time.Second) {
		name := command + now.Format("-20060102-150405.jsonl")
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}
