// Package bench measures the accuracy and latency of decision endpoints, over
// HTTP only. [Run] and [Drift] write every attempt to a result file, which
// package report turns into tables and charts.
package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"time"

	"gavel/bench/agent"
	"gavel/bench/internal/record"
	"gavel/bench/workload"
	"gavel/internal/machine"
	"gavel/internal/plain"
	"gavel/target"
)

// Config describes a run. Only Targets and Out are required.
type Config struct {
	Targets []target.Target
	// Out is the result file. If it holds a part of the same run, that is resumed.
	Out string

	// Workloads are "routing" (the default), "bird", "bird-243", "short", "route", "multi",
	// "cells" for the last three, "mixed", "bird-agent", or paths of labelled files and of logs.
	Workloads []string
	// Options apply to each of them. Their Log also gets notes and the progress bar.
	workload.Options

	// Repeat is the number of passes at each load.
	Repeat int
	// Concurrency lists numbers of requests in flight, and Rates arrivals a
	// second. With neither, one request is in flight.
	Concurrency []int
	Rates       []float64
	// Retries is how often a request is sent again after an outage or a rate limit.
	Retries int
	// Timeout limits one request. It defaults to DefaultTimeout.
	Timeout time.Duration

	// MaxCost, when above 0, is the dollars after which no attempt is begun.
	MaxCost float64

	// Limits bound an agent. With a Router, each target is also measured on the
	// Shortlist of databases, 1 by default, that the router favours.
	Limits    agent.Limits
	Router    *target.Target
	Shortlist int

	// Calibrations name, for the record, what the targets' Adapt applies.
	Calibrations []string
	// Version is recorded as the version of gavel.
	Version string

	drift bool
	// transport lets tests use a network with a fake clock.
	transport http.RoundTripper
}

// DefaultTimeout leaves room for a large model on a small CPU.
const DefaultTimeout = 2 * time.Minute

const (
	maxConcurrency = 4096
	minRate        = 0.001
	maxRate        = 100_000
)

// ErrStopped is wrapped by the error of a run that ended early and can be resumed.
var ErrStopped = errors.New("the run stopped early")

// Run makes the attempts that c.Out does not hold yet. It checks everything that
// it can before it starts a target.
func Run(ctx context.Context, c Config) (err error) {
	c.Agent, err = c.newAgent()
	if err != nil {
		return err
	}
	if c.Agent != nil {
		defer c.Agent.Close()
	}
	return c.run(ctx)
}

func (c Config) run(ctx context.Context) (err error) {
	r, err := c.newRunner(ctx)
	if err != nil {
		return err
	}
	r.log, err = record.Open(c.Out)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.log.Close()) }()
	switch err := r.resume(); {
	case err != nil:
		return err
	case r.missing(r.targets...) == 0:
		r.say("%s already holds this whole run, so nothing was sent; choose another --out to measure again", c.Out)
		return r.recordPrices()
	case r.budget.isSpent():
		return stopped(r.budget.stop())
	case c.drift:
		return r.measureEachAlone(ctx)
	}
	return r.measure(ctx, "attempts", r.targets...)
}

func stopped(cause error) error { return fmt.Errorf("%w: %w", ErrStopped, cause) }

func (c Config) newRunner(ctx context.Context) (r *runner, err error) {
	c.Log = cmp.Or(c.Log, io.Discard)
	r = &runner{config: c, agent: c.Agent, done: map[record.Key]bool{}}
	r.budget.limit = c.MaxCost
	r.header, err = c.newHeader()
	if err != nil {
		return nil, err
	}
	r.workloads, err = c.openWorkloads(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range r.workloads {
		r.header.Workloads = append(r.header.Workloads, w.Describe())
		for _, note := range w.Notes {
			r.say("%s", note)
		}
	}
	r.targets, err = c.newTargets()
	if err != nil {
		return nil, err
	}
	if c.Agent != nil {
		if err := r.addAgents(); err != nil {
			return nil, err
		}
	}
	// In a drift run a target enters the header when it starts, so one that cannot start leaves no trace.
	if !c.drift {
		for _, t := range r.targets {
			r.header.Targets = append(r.header.Targets, t.entry)
		}
	}
	return r, nil
}

func (c Config) newHeader() (record.Header, error) {
	repeat := cmp.Or(c.Repeat, 1)
	switch {
	case c.Limit < 0 || c.Timeout < 0 || c.Retries < 0:
		return record.Header{}, errors.New("the limit, the time-out and the retries cannot be negative")
	case !(c.MaxCost >= 0):
		return record.Header{}, fmt.Errorf("the most to spend is %v; give dollars above 0", c.MaxCost)
	case repeat < 1 || repeat > record.MaxRepeat:
		return record.Header{}, fmt.Errorf("repeat is %d; use 1 to %d", c.Repeat, record.MaxRepeat)
	}
	loads, err := c.loads()
	memory, _ := machine.Memory()
	return record.Header{
		Format: record.Format, Version: record.Version, Run: rand.Text(), Gavel: c.Version, Go: runtime.Version(),
		Hardware: record.Hardware{
			CPU: machine.CPU(), Cores: runtime.NumCPU(), Memory: memory, System: runtime.GOOS + "/" + runtime.GOARCH,
		},
		Settings: record.Settings{
			Seed: c.Seed, Repeat: repeat, Loads: loads, TimeoutSeconds: c.timeout().Seconds(),
			Drift: c.drift, Calibrations: c.Calibrations,
		},
	}, err
}

func (c Config) loads() (loads []record.Load, err error) {
	add := func(load record.Load) {
		if !slices.Contains(loads, load) {
			loads = append(loads, load)
		}
	}
	for _, n := range c.Concurrency {
		if n < 1 || n > maxConcurrency {
			return nil, fmt.Errorf("concurrency is %d; use 1 to %d", n, maxConcurrency)
		}
		add(record.Load{Concurrency: n})
	}
	for _, rate := range c.Rates {
		if math.IsNaN(rate) || rate < minRate || rate > maxRate {
			return nil, fmt.Errorf("the rate is %v; use %v to %v requests a second", rate, minRate, maxRate)
		}
		add(record.Load{Rate: rate})
	}
	if len(loads) == 0 {
		add(record.Serial)
	}
	return loads, nil
}

func (c Config) timeout() time.Duration { return cmp.Or(c.Timeout, DefaultTimeout) }

// openWorkloads opens a routing workload once for each of the listed Labels.
func (c Config) openWorkloads(ctx context.Context) (workloads []*workload.Workload, err error) {
	var names []string
	for _, name := range c.Workloads {
		if name == "cells" {
			names = append(names, workload.Cells...)
		} else {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		names = []string{workload.Routing}
	}
	if err := c.Check(names...); err != nil {
		return nil, err
	}
	for _, name := range names {
		styles := []string{""}
		if workload.IsRouting(name) {
			styles = strings.Split(c.Labels, ",")
		}
		for _, style := range styles {
			options := c.Options
			options.Labels, options.LabelsOptional = style, true
			switch w, err := workload.Open(ctx, name, options); {
			case err != nil:
				return nil, err
			case !c.drift && !workload.IsBuiltin(name) && !w.HasLabels():
				// A column that was not recognised must not cost a whole run.
				return nil, fmt.Errorf(`no row of %s has a label; name their column with --label-column, `+
					`or give rows that carry their questions "expected": {"ID": ANSWER}`, w.Name)
			case slices.ContainsFunc(workloads, func(other *workload.Workload) bool { return other.Name == w.Name }):
				return nil, fmt.Errorf("two workloads are called %q; drop or rename one", w.Name)
			default:
				workloads = append(workloads, w)
			}
		}
	}
	return workloads, nil
}

func (r *runner) say(format string, args ...any) {
	fmt.Fprintln(r.config.Log, plain.Line(fmt.Sprintf(format, args...)))
}
