package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"gavel/bench/agent"
	"gavel/bench/internal/record"
	"gavel/bench/workload"
	"gavel/internal/progress"
	"gavel/target/endpoint"
)

// maxUnreachable failed connections in a row stop a run, so that a server which
// has died does not use up the remaining questions in an instant.
const maxUnreachable = 10

type runner struct {
	header    record.Header
	workloads []*workload.Workload
	targets   []*benchTarget
	// agent is nil unless the workload is an agent's, and router may be.
	agent        *agent.Agent
	router       *benchTarget
	routerWarmup endpoint.Exchange
	budget       budget
	log          *record.Log
	// done holds the attempts of earlier sittings.
	done  map[record.Key]bool
	notes io.Writer
	// explained has the failures whose whole message has been shown.
	explained sync.Map
	bar       *progress.Bar
	began     time.Time
}

// job is an attempt that has yet to be made.
type job struct {
	key      record.Key
	target   *benchTarget
	workload *workload.Workload
	item     workload.Item
}

func (r *runner) planned() (attempts int) {
	for _, w := range r.workloads {
		attempts += w.Size * len(r.targets) * len(r.header.Settings.Loads) * r.header.Settings.Repeat
	}
	return attempts
}

// prepare starts and warms up the targets, and only then writes the header, so
// that a wrong address or key leaves no file behind.
func (r *runner) prepare(ctx context.Context, path string) error {
	for _, t := range r.servers() {
		if err := t.launch(ctx); err != nil {
			return fmt.Errorf("%s: %w", t.entry.Name, err)
		}
	}
	r.begin()
	if err := r.warmUpRouter(ctx, path); err != nil {
		return err
	}
	var warmups []record.Attempt
	for i, t := range r.targets {
		attempts, server, err := r.warmUpAll(ctx, t)
		if err != nil {
			return err
		}
		warmups = append(warmups, attempts...)
		if earlier := r.log.Earlier; earlier != nil && !sameServer(earlier.Targets[i].Server, server) {
			return otherServer(path, t)
		}
		r.header.Targets[i].Server = server
	}
	for _, attempt := range warmups {
		if err := r.spend(attempt); err != nil {
			return err
		}
	}
	return r.writeHeader(warmups)
}

func (r *runner) begin() {
	r.began = time.Now()
	r.header.Started = r.began.UTC().Truncate(time.Millisecond)
}

// warmUpAll warms a target up on every workload, and asks what it runs.
func (r *runner) warmUpAll(ctx context.Context, t *benchTarget) ([]record.Attempt, map[string]string, error) {
	var warmups []record.Attempt
	for _, w := range r.workloads {
		attempt, err := r.warmUp(ctx, t, w)
		if err != nil {
			return nil, nil, err
		}
		warmups = append(warmups, attempt)
	}
	server := t.endpoint.Describe(ctx)
	return warmups, server, ctx.Err()
}

func (r *runner) writeHeader(warmups []record.Attempt) error {
	if err := r.log.Append(r.header); err != nil {
		return err
	}
	for _, attempt := range warmups {
		if err := r.log.Append(attempt); err != nil {
			return err
		}
	}
	return nil
}

// warmUp fails only where every attempt would: a passing fault is the server's
// to be measured on.
func (r *runner) warmUp(ctx context.Context, t *benchTarget, w *workload.Workload) (record.Attempt, error) {
	j := job{record.Key{Workload: w.Name, Target: t.entry.Name}, t, w, w.Warmup}
	send := r.send
	if r.agent != nil {
		send = r.sendFirstTurn
	}
	attempt, x := send(ctx, j, time.Time{})
	attempt.Warmup = true
	t.fingerprint.Store(x.Fingerprint)
	return attempt, r.checkWarmUp(ctx, t, w, x)
}

func (r *runner) checkWarmUp(ctx context.Context, t *benchTarget, w *workload.Workload, x endpoint.Exchange) error {
	mayPass := x.Status == http.StatusRequestTimeout || x.Status == http.StatusTooManyRequests
	refused := x.Status >= 300 && x.Status < 500 && !mayPass
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case x.Unreachable:
		return fmt.Errorf("%s cannot be reached (%s); start the server or correct the URL", t.entry.Name, x.Message)
	case refused:
		return fmt.Errorf("%s refused the warm-up of %s (%s); check the target's URL, model, key-env and extra",
			t.entry.Name, w.Name, x.Message)
	case x.Outcome != record.Valid:
		r.say("%s failed the warm-up (%s); measuring it all the same", t.entry.Name, x.Message)
	}
	return nil
}

func (r *runner) measure(ctx context.Context) error {
	r.bar = progress.Steps(r.notes, "attempts", r.planned()-len(r.done))
	defer r.bar.Done()
	for _, w := range r.workloads {
		pass := 0
		for _, load := range r.header.Settings.Loads {
			for repeat := range r.header.Settings.Repeat {
				for _, jobs := range r.schedule(w, load, repeat, pass) {
					if err := r.play(ctx, jobs, load); err != nil {
						return err
					}
				}
				pass++
			}
		}
	}
	return nil
}

// schedule returns one pass as blocks that run one after another. With one
// request in flight, the targets take turns at going first on each question, so
// that a drifting machine slows all alike. Under load each has a block to itself.
func (r *runner) schedule(w *workload.Workload, load record.Load, repeat, pass int) [][]job {
	blocks := make([][]job, len(r.targets))
	for i, item := range w.Items(pass) {
		for turn := range r.targets {
			first, block := pass, turn
			if load == record.Serial {
				first, block = pass+i, 0
			}
			t := r.targets[(first+turn)%len(r.targets)]
			key := record.Key{Workload: w.Name, Target: t.entry.Name, Load: load, Repeat: repeat, Item: item.Key}
			if !r.done[key] {
				blocks[block] = append(blocks[block], job{key, t, w, item})
			}
		}
	}
	return slices.DeleteFunc(blocks, func(jobs []job) bool { return len(jobs) == 0 })
}

// play makes a block's attempts. At a fixed rate it never waits for a reply, and
// times each from when it was due, so that a stall cannot hide its backlog.
func (r *runner) play(ctx context.Context, jobs []job, load record.Load) error {
	group, groupCtx := errgroup.WithContext(ctx)
	if load.Rate == 0 {
		group.SetLimit(load.Concurrency)
	}
	// The attempts in flight when the budget runs out are paid for, so they may end.
	var overBudget atomic.Bool
	began := time.Now()
	for i, j := range jobs {
		var due time.Time
		if load.Rate > 0 {
			due = began.Add(time.Duration(float64(i) / load.Rate * float64(time.Second)))
			select {
			case <-time.After(time.Until(due)):
			case <-groupCtx.Done():
			}
		}
		if groupCtx.Err() != nil || overBudget.Load() {
			break
		}
		group.Go(func() error {
			if r.budget.isSpent() {
				overBudget.Store(true)
				return nil
			}
			return r.attempt(groupCtx, j, due)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if overBudget.Load() {
		return r.budget.stop()
	}
	return ctx.Err()
}

func (r *runner) attempt(ctx context.Context, j job, due time.Time) (err error) {
	var attempt record.Attempt
	var x endpoint.Exchange
	if r.agent != nil {
		attempt, x, err = r.playEpisode(ctx, j, due)
		if err != nil {
			return errors.Join(err, r.keepUnfinished(attempt))
		}
	} else {
		attempt, x = r.send(ctx, j, due)
		if attempt.Outcome == record.ServiceError && ctx.Err() != nil {
			return ctx.Err() // We cut it short, so it says nothing of the server.
		}
	}
	if err := r.keep(j.target, attempt, x); err != nil {
		return err
	}
	r.bar.Add(1)
	if err := r.spend(attempt); err != nil {
		return err
	}
	if !x.Unreachable {
		j.target.unreachable.Store(0)
	} else if j.target.unreachable.Add(1) >= maxUnreachable {
		return fmt.Errorf("%s could not be reached %d times in a row (%s)", j.key.Target, maxUnreachable, attempt.Error)
	}
	return nil
}

// keep records an attempt, and fails if the run cannot go on after it.
func (r *runner) keep(t *benchTarget, attempt record.Attempt, x endpoint.Exchange) error {
	if t.hasChanged(x) {
		return fmt.Errorf("%s has changed its weights or calibration, and a run measures one model", attempt.Target)
	}
	if err := r.log.Append(attempt); err != nil {
		return err
	}
	if attempt.Status == http.StatusPaymentRequired {
		return fmt.Errorf("%s wants payment (%s); add credit", attempt.Target, x.Message)
	}
	if x.Message == attempt.Error {
		return nil
	}
	_, shown := r.explained.LoadOrStore([2]string{attempt.Target, attempt.Error}, true)
	if !shown {
		r.say("%s failed: %s", attempt.Target, x.Message)
	}
	return nil
}

// send times a request from due, or from its sending if due is zero.
func (r *runner) send(ctx context.Context, j job, due time.Time) (record.Attempt, endpoint.Exchange) {
	asked := j.workload.For(j.item)
	body := j.target.endpoint.Body(asked.Request, asked.Questions, j.item.State)
	if due.IsZero() {
		due = time.Now()
	}
	exchange := j.target.endpoint.Send(ctx, body, asked.Questions)
	return r.newAttempt(j, due, exchange), exchange
}

func (r *runner) newAttempt(j job, due time.Time, x endpoint.Exchange) record.Attempt {
	attempt := j.workload.DescribeItem(j.item)
	attempt.Key, attempt.Reply, attempt.Retries = j.key, x.Reply, x.Retries
	attempt.StartMS = millis(due.Sub(r.began))
	attempt.ClientMS = millis(x.Ended.Sub(due))
	return attempt
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
