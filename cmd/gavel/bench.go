package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/bench"
	"gavel/bench/workload"
	"gavel/internal/plain"
	"gavel/target"
)

const benchHelp = `Bench asks every target the same questions, and reports accuracy, latency and cost.

Other targets are compared with the first. With two on labelled rows, it also prices the cascade in
which the cheaper falls back on the other.

A --workload may be a log of requests and replies. Its answers are then the labels, the figure is called
agreement, and the bill of its usage stands beside the targets'. Whoever gave them is not asked again.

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

With --workload bird-agent, each target is a chat model that explores SQLite databases with tools, and
ends with a database and a query. They are BIRD's, or those of --databases.`

// methodHeading is that of the flags in --help that say how requests are chosen and sent.
const methodHeading = "Method"

type benchCommand struct {
	config      bench.Config
	defaults    target.Defaults
	report      reportFlags
	agent       agentFlags
	calibration calibrationFlag
}

func newBenchCommand() *cobra.Command {
	c := benchCommand{defaults: target.Defaults{Loading: target.NewLoading()}}
	cmd := &cobra.Command{
		Use:   "bench TARGET...",
		Short: "Measure accuracy, latency and cost",
		Long:  benchHelp,
		Example: "  gavel bench MODEL --limit 50\n" +
			"  gavel bench MODEL --workload tickets.csv --questions questions.json --hourly 0.10\n" +
			"  gavel bench MODEL --workload jev-calls.jsonl --hourly 0.10 --wrong-rows disagreements.csv\n" +
			"  gavel bench peer=http://127.0.0.1:8000 MODEL,precision=fp32 MODEL,precision=bf16 --workload cells",
		Args: cobra.MinimumNArgs(1),
		RunE: c.run,
	}
	flags, config := cmd.Flags(), &c.config
	flags.StringSliceVar(&config.Workloads, "workload", nil, "a labelled CSV, JSONL, Parquet or xlsx file, a log, "+
		"or routing, bird, bird-243, bird-agent, short, route, multi, cells or mixed (default routing)")
	flags.IntVar(&config.Limit, "limit", 0, "size of a seeded sample of the questions (default all, and 50 for a cell)")
	flags.StringVar(&config.Out, "out", "",
		"result `file`; an unfinished one is resumed (default bench-DATE-TIME.jsonl)")

	c.calibration.register(flags)
	flags.IntVar(&config.Repeat, "repeat", 1, "passes over the questions")
	flags.IntSliceVar(&config.Concurrency, "concurrency", nil,
		"requests in flight; a list such as 1,4,16 is a sweep (default 1)")
	flags.Float64SliceVar(&config.Rates, "rate", nil,
		"`requests` a second, sent whether or not earlier ones have ended; a list is a sweep")
	flags.Lookup("rate").DefValue = ""
	flags.Float64Var(&config.MaxCost, "max-cost", 0,
		"begin no attempt once APIs have charged so many `dollars` for the run")
	plain.GroupFlags(flags, methodHeading, "calibration", "repeat", "concurrency", "rate", "max-cost")

	c.agent.register(flags, config)
	registerWorkloadFlags(flags, config)
	flags.AddFlagSet(c.defaults.Loading.FlagSet)
	c.defaults.Price.Register(flags)
	c.report.register(flags)
	plain.GroupFlags(flags, "", "questions", "hourly")
	return cmd
}

func (c *benchCommand) run(cmd *cobra.Command, specs []string) (err error) {
	config := c.config
	config.Targets, err = c.defaults.Parse(specs, cmd.ErrOrStderr())
	switch {
	case err != nil:
		return err
	case config.Repeat < 1:
		return errors.New("--repeat must be above 0")
	case cmd.Flags().Changed("max-cost") && config.MaxCost == 0:
		return errors.New("--max-cost must be above 0")
	}
	if err := c.agent.apply(cmd, &config, c.defaults.Loading); err != nil {
		return err
	}
	if err := c.calibrate(&config, cmd.ErrOrStderr()); err != nil {
		return err
	}
	config.CacheDir = c.defaults.Loading.CacheDir()
	return measure(cmd, bench.Run, config, c.report)
}

// calibrate records the files by their content, so that no run is resumed under another fit.
func (c *benchCommand) calibrate(config *bench.Config, notes io.Writer) error {
	if err := c.calibration.read(); err != nil || len(c.calibration.paths) == 0 {
		return err
	}
	for i, path := range c.calibration.paths {
		name := fmt.Sprintf("%s (%x)", filepath.Base(path), c.calibration.digests[i][:4])
		config.Calibrations = append(config.Calibrations, name)
	}
	local := []*target.Target{config.Router}
	for i := range config.Targets {
		local = append(local, &config.Targets[i])
	}
	local = slices.DeleteFunc(local, func(t *target.Target) bool { return t == nil || !t.IsLocal() })
	if len(local) == 0 {
		return errors.New("--calibration applies to a model that bench loads itself; give it to the server at that URL")
	}
	adapt := c.calibration.adapter(len(local), notes)
	for _, t := range local {
		t.Adapt = adapt
	}
	return nil
}

// registerWorkloadFlags adds the flags that mean the same to bench and to drift.
func registerWorkloadFlags(flags *pflag.FlagSet, config *bench.Config) {
	registerExampleFlags(flags, &config.Options)
	flags.StringVar(&config.Labels, "labels", "", "the options of routing and bird: aliases with descriptions, "+
		"real names only, or both; a list such as aliases,names is tested in pairs (default aliases)")
	flags.IntVar(&config.Retries, "retries", 0,
		"times to send a request again after an outage or a 429; its latency includes them")
	flags.DurationVar(&config.Timeout, "timeout", bench.DefaultTimeout,
		"time after which an attempt is a service error")
	plain.GroupFlags(flags, methodHeading, "labels", "retries", "timeout", "seed")
}

// registerExampleFlags adds those that calibrate and workload have too.
func registerExampleFlags(flags *pflag.FlagSet, o *workload.Options) {
	flags.Uint64Var(&o.Seed, "seed", 0, "seed of the sample and its order")
	flags.StringVar(&o.Data, "data", "", "`folder` with a copy of BIRD, in place of its download")
	plain.GroupFlags(flags, "Files", "data")
	o.Register(flags)
	o.RegisterLabels(flags)
}

// measure prints what run measured, even if it stopped early.
func measure(
	cmd *cobra.Command, run func(context.Context, bench.Config) error, config bench.Config, flags reportFlags,
) error {
	if config.Timeout <= 0 {
		return errors.New("--timeout must be above 0")
	}
	if config.Out == "" {
		config.Out = newResultName(cmd.Name(), time.Now())
	}
	if err := flags.check(config.Out, append([]string{config.Out}, config.Workloads...)); err != nil {
		return err
	}
	config.Version = buildVersion()
	config.Stdin, config.Log = cmd.InOrStdin(), cmd.ErrOrStderr()
	stopped := run(cmd.Context(), config)
	if stopped != nil && !errors.Is(stopped, bench.ErrStopped) {
		return stopped
	}
	next := "for charts: gavel report %s --out report.html\n"
	if stopped != nil {
		next = "to resume, repeat the command with --out %s\n"
	}
	defer fmt.Fprintf(cmd.ErrOrStderr(), next, plain.Quoted(config.Out))
	summary, err := flags.load(cmd.Context(), config.Out)
	if err != nil {
		return errors.Join(stopped, err)
	}
	return errors.Join(stopped, summary.Write(cmd.OutOrStdout(), "table"))
}

func newResultName(command string, now time.Time) string {
	for ; ; now = now.Add(time.Second) {
		name := command + now.Format("-20060102-150405.jsonl")
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}
