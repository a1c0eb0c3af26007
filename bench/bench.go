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
	// "cells" for the last three, "mixed", "bird-agent", or paths of files of labelled examples.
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
	maxRepeat      = 1000
	minRate        = 0.001
	maxRate        = 100_000
)

const (
	recordingIn   = "recording in %s; if the run is stopped, the same command with that --out resumes it"
	nothingToSend = "%s already holds this whole run, so nothing was sent; choose another --out to measure again"
)

// ErrStopped is wrapped by the error of a run that ended early and can be resumed.
var ErrStopped = errors.New("the run stopped early")

// Run makes the attempts that c.Out does not hold yet. It checks everything that
// it can before it starts a target.
func Run(ctx context.Context, c Config) (err error) {
	if c.Agent, err = c.newAgent(); err != nil {
		return err
	} else if c.Agent != nil {
		defer c.Agent.Close()
	}
	r, err := c.newRunner(ctx)
	if err != nil {
		return err
	}
	if r.log, err = record.Open(c.Out); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.log.Close()) }()
	if err := r.resume(c.Out); err != nil {
		return err
	}
	if len(r.done) == r.planned() {
		r.say(nothingToSend, c.Out)
		return r.recordPrices()
	}

	if r.budget.isSpent() {
		return fmt.Errorf("%w: %w", ErrStopped, r.budget.stop())
	}

	defer r.stopTargets()
	if err := r.prepare(ctx, c.Out); err != nil {
		return err
	}
	r.say(recordingIn, c.Out)
	if err := r.measure(ctx); err != nil {
		return fmt.Errorf("%w: %w", ErrStopped, err)
	}
	return nil
}

func (c Config) newRunner(ctx context.Context) (r *runner, err error) {
	r = &runner{notes: cmp.Or(c.Log, io.Discard), done: map[record.Key]bool{}, agent: c.Agent}
	r.budget.limit = c.MaxCost
	if r.header, err = c.newHeader(); err != nil {
		return nil, err
	}
	if r.workloads, err = c.openWorkloads(ctx); err != nil {
		return nil, err
	}
	for _, w := range r.workloads {
		r.header.Workloads = append(r.header.Workloads, w.Describe())
		for _, note := range w.Notes {
			r.say("%s", note)
		}
	}
	r.header.Version = record.VersionFor(r.header.Workloads)
	if r.targets, err = c.newTargets(); err != nil {
		return nil, err
	}
	if c.Agent != nil {
		if err := r.seatAgents(c); err != nil {
			return nil, err
		}
	}
	for _, t := range r.targets {
		r.header.Targets = append(r.header.Targets, t.entry)
	}
	return r, nil
}

func (c Config) newHeader() (record.Header, error) {
	settings := record.Settings{Seed: c.Seed, Repeat: cmp.Or(c.Repeat, 1), TimeoutSeconds: c.timeout().Seconds(), Drift: c.drift}
	if c.Limit < 0 || c.Timeout < 0 || c.Retries < 0 {
		return record.Header{}, errors.New("the limit, the time-out and the retries cannot be negative")
	}
	if !(c.MaxCost >= 0) {
		return record.Header{}, fmt.Errorf("the most to spend is %v; give dollars above 0", c.MaxCost)
	}
	if settings.Repeat < 1 || settings.Repeat > maxRepeat {
		return record.Header{}, fmt.Errorf("repeat is %d; use 1 to %d", c.Repeat, maxRepeat)
	}
	add := func(load record.Load) {
		if !slices.Contains(settings.Loads, load) {
			settings.Loads = append(settings.Loads, load)
		}
	}
	for _, n := range c.Concurrency {
		if n < 1 || n > maxConcurrency {
			return record.Header{}, fmt.Errorf("concurrency is %d; use 1 to %d", n, maxConcurrency)
		}
		add(record.Load{Concurrency: n})
	}
	for _, rate := range c.Rates {
		if math.IsNaN(rate) || rate < minRate || rate > maxRate {
			return record.Header{}, fmt.Errorf("the rate is %v; use %v to %v requests a second", rate, minRate, maxRate)
		}
		add(record.Load{Rate: rate})
	}
	if len(settings.Loads) == 0 {
		add(record.Serial)
	}
	memory, _ := machine.Memory()
	return record.Header{
		Format: record.Format, Run: rand.Text(), Gavel: c.Version, Go: runtime.Version(),
		Hardware: record.Hardware{CPU: machine.CPU(), Cores: runtime.NumCPU(), Memory: memory, System: runtime.GOOS + "/" + runtime.GOARCH},
		Settings: settings,
	}, nil
}

func (c Config) timeout() time.Duration { return cmp.Or(c.Timeout, DefaultTimeout) }

func (c Config) openWorkloads(ctx context.Context) ([]*workload.Workload, error) {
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
	var workloads []*workload.Workload
	for _, name := range names {
		w, err := workload.Open(ctx, name, c.Options)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(workloads, func(other *workload.Workload) bool { return other.Name == w.Name }) {
			return nil, fmt.Errorf("two workloads are called %q; drop or rename one", w.Name)
		}
		workloads = append(workloads, w)
	}
	return workloads, nil
}

func (r *runner) say(format string, args ...any) {
	fmt.Fprintln(r.notes, plain.Line(fmt.Sprintf(format, args...)))
}
