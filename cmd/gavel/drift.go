package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/bench"
	"gavel/model/catalog"
	"gavel/model/device"
)

func init() { commands = append(commands, newDriftCommand) }

const driftHelp = `Drift asks MODEL the same questions in fp32 and in each reduced precision, and shows
how far the answers move, beside speed, memory and cost. One precision is in memory
at a time.

Each TARGET is measured against fp32 too. It is written as for bench: the URL of
another server on the same weights, or NAME=MODEL,OPTION=VALUE... for other settings.
If MODEL is a URL, that server is the reference, and only the TARGETs are compared.

With the same --out, a later command measures only what the file lacks.`

func newDriftCommand() *cobra.Command {
	var config bench.Config
	var defaults targetDefaults
	var precisions []string
	var utilization utilizationFlag
	cmd := &cobra.Command{
		Use:   "drift MODEL [TARGET...]",
		Short: "Measure how far reduced precision moves the answers",
		Long:  driftHelp,
		Example: "  gavel drift laya --out drift.jsonl\n" +
			"  gavel drift laya --precisions fp16 --out drift.jsonl\n" +
			"  gavel drift laya --workload tickets.csv --question question.json --hourly 0.10\n" +
			"  gavel drift laya peer=http://127.0.0.1:8000 --precisions fp32 --out drift.jsonl",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, specs []string) (err error) {
			if config.Targets, err = defaults.parsePrecisions(specs[0], precisions, cmd.ErrOrStderr()); err != nil {
				return err
			}
			others, err := defaults.parseTargets(specs[1:], cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			config.Targets = append(config.Targets, others...)
			for i, target := range config.Targets {
				config.Targets[i] = isolate(target, cmd.ErrOrStderr())
			}
			return measure(cmd, bench.Drift, config, utilization)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&precisions, "precisions", nil, "what to compare with fp32: bf16, fp16, int8, auto, or fp32 for none (default bf16, int8 where the device has it, and auto)")
	flags.StringSliceVar(&config.Workloads, "workload", nil, "mixed, another of bench's workloads, or a CSV or JSONL file (default mixed)")
	flags.IntVar(&config.Limit, "limit", 0, "size of a seeded sample of the questions; a verdict takes 1,000 (default all)")
	flags.StringVar(&config.Out, "out", "", "result `file`; an existing one is resumed or extended (default drift-DATE-TIME.jsonl)")
	registerWorkloadFlags(flags, &config)
	loading := pflag.NewFlagSet("", pflag.ContinueOnError)
	defaults.load.register(loading)
	loading.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "precision" {
			flags.AddFlag(flag)
		}
	})
	defaults.price.register(flags)
	utilization.register(flags)
	return cmd
}

// parsePrecisions returns the reference, and then the model in each reduced precision.
func (d targetDefaults) parsePrecisions(spec string, precisions []string, stderr io.Writer) ([]bench.Target, error) {
	given, err := d.parseTarget(spec, stderr)
	switch {
	case err != nil:
		return nil, err
	case given.Start == nil && len(precisions) > 0:
		return nil, errors.New("--precisions applies to a model that drift serves itself; with a URL first, name each other server by its URL")
	case given.Start == nil:
		return []bench.Target{given}, nil
	case strings.Contains(spec, ","):
		return nil, fmt.Errorf("the model takes no options; give them as flags, or add NAME=%s,OPTION=VALUE as a further target", given.Source)
	case len(precisions) == 0:
		precisions = defaultPrecisions(d.load.options, stderr)
	}
	var targets []bench.Target
	for _, precision := range append([]string{string(device.FP32)}, precisions...) {
		if err := device.Precision(precision).Check(); err != nil && precision != catalog.Auto {
			return nil, fmt.Errorf("--precisions: %w", err)
		}
		if slices.ContainsFunc(targets, func(t bench.Target) bool { return t.Name == precision }) {
			continue
		}
		at := d
		at.load.options = optionsAt(precision, d.load.options)
		target, err := at.parseTarget(spec, stderr)
		if err != nil {
			return nil, err
		}
		target.Name = precision
		targets = append(targets, target)
	}
	return targets, nil
}

// optionsAt keeps the reference exact, and --guard to the precisions that can have one.
func optionsAt(precision string, options catalog.Options) catalog.Options {
	options.Precision = precision
	if precision == string(device.FP32) {
		options.TF32 = false
	}
	if precision != string(device.Int8) && precision != catalog.Auto {
		options.Guard = catalog.Auto
	}
	return options
}

func defaultPrecisions(options catalog.Options, stderr io.Writer) []string {
	onCPU := options.Device == device.CPU || options.Device == catalog.Auto && (options.Threads > 0 || device.Accelerator() == "")
	if !onCPU {
		fmt.Fprintln(stderr, "int8 is left out, because only --device cpu has it")
		return []string{string(device.BF16), catalog.Auto}
	}
	return []string{string(device.BF16), string(device.Int8), catalog.Auto}
}
