package bench

import (
	"context"
	"fmt"
	"iter"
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
	config    Config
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
	done map[record.Key]bool
	// said has the notes that are shown only once.
	said  sync.Map
	bar   *progress.Bar
	began time.Time
}

// job is an attempt that has yet to be made.
type job struct {
	key      record.Key
	target   *benchTarget
	workload *workload.Workload
	item     workload.Item
}

// measure starts the targets, makes the attempts that they lack, and stops them.
func (r *runner) measure(ctx context.Context, title string, targets ...*benchTarget) error {
	servers := slices.Clip(targets)
	if r.router != nil {
		servers = append(servers, r.router)
	}
	for _, t := range servers {
		defer t.halt()
		if err := t.launch(ctx); err != nil {
			return fmt.Errorf("%s: %w", t.entry.Name, err)
		}
	}
	if err := r.prepare(ctx, targets); err != nil {
		return err
	}
	out := r.config.Out
	r.sayOnce(out, "recording in %s; if the run is stopped, the same command with that --out resumes it", out)
	r.bar = progress.Steps(r.config.Log, title, r.missing(targets...))
	defer r.bar.Done()
	for jobs := range r.schedule(targets) {
		if err := r.play(ctx, jobs); err != nil {
			return stopped(err)
		}
	}
	return nil
}

// prepare warms the targets up, and only then writes the header, so that a wrong address or key leaves no file.
func (r *runner) prepare(ctx context.Context, targets []*benchTarget) error {
	r.began = time.Now()
	r.header.Started = r.began.UTC().Truncate(time.Millisecond)
	if err := r.warmUpRouter(ctx); err != nil {
		return err
	}
	var warmups []record.Attempt
	for _, t := range targets {
		for _, w := range r.workloads {
			attempt, err := r.warmUp(ctx, t, w)
			if err != nil {
				return err
			}
			warmups = append(warmups, attempt)
		}
		if err := r.enter(ctx, t); err != nil {
			return err
		}
	}
	lines := []any{r.header}
	for _, attempt := range warmups {
		if err := r.spend(attempt); err != nil {
			return err
		}
		lines = append(lines, attempt)
	}
	return r.log.Append(lines...)
}

// enter asks a target what it runs, for the header.
func (r *runner) enter(ctx context.Context, t *benchTarget) error {
	server, entry := t.endpoint.Describe(ctx), r.recorded(t.entry.Name)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case entry == nil:
		return r.addCandidate(t.entry, server)
	}
	return r.confirm(entry, server)
}

// recorded returns a target's entry in the header, or nil.
func (r *runner) recorded(name string) *record.Target {
	i := slices.IndexFunc(r.header.Targets, func(entry record.Target) bool { return entry.Name == name })
	if i < 0 {
		return nil
	}
	return &r.header.Targets[i]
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
	case x.Outcome != endpoint.Valid:
		r.say("%s failed the warm-up (%s); measuring it all the same", t.entry.Name, x.Message)
	}
	return nil
}

// schedule yields the attempts that the targets lack, in blocks that run one after another.
func (r *runner) schedule(targets []*benchTarget) iter.Seq[[]job] {
	return func(yield func([]job) bool) {
		for _, w := range r.workloads {
			for pass := range len(r.header.Settings.Loads) * r.header.Settings.Repeat {
				for _, jobs := range r.blocks(targets, w, pass) {
					if len(jobs) > 0 && !yield(jobs) {
						return
					}
				}
			}
		}
	}
}

// blocks make up one pass. With one request in flight, the targets take turns at going first on
// each question, so that a drifting machine slows all alike. Under load each has a block to itself.
func (r *runner) blocks(targets []*benchTarget, w *workload.Workload, pass int) [][]job {
	load, repeat := r.header.Settings.Loads[pass/r.header.Settings.Repeat], pass%r.header.Settings.Repeat
	blocks := make([][]job, len(targets))
	for i, item := range w.Items(pass) {
		for turn := range targets {
			first, block := pass, turn
			if load == record.Serial {
				first, block = pass+i, 0
			}
			t := targets[(first+turn)%len(targets)]
			key := record.Key{Workload: w.Name, Target: t.entry.Name, Load: load, Repeat: repeat, Item: item.Key}
			if !r.done[key] {
				blocks[block] = append(blocks[block], job{key, t, w, item})
			}
		}
	}
	return blocks
}

// missing counts the attempts that the targets lacked when this sitting began.
func (r *runner) missing(targets ...*benchTarget) (attempts int) {
	for jobs := range r.schedule(targets) {
		attempts += len(jobs)
	}
	return attempts
}

// play makes a block's attempts. At a fixed rate it never waits for a reply, and
// times each from when it was due, so that a stall cannot hide its backlog.
func (r *runner) play(ctx context.Context, jobs []job) error {
	load := jobs[0].key.Load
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

func (r *runner) attempt(ctx context.Context, j job, due time.Time) error {
	if r.agent != nil {
		return r.playEpisode(ctx, j, due)
	}
	attempt, x := r.send(ctx, j, due)
	switch failed := attempt.Outcome == endpoint.ServiceError; {
	case failed && ctx.Err() != nil:
		return ctx.Err() // We cut it short, so it says nothing of the server.
	case failed && r.config.drift && attempt.Status == 0:
		// With no reply there is nothing to compare, so the question is left for a resumed run.
		return fmt.Errorf("%s did not answer (%s)", attempt.Target, attempt.Error)
	case j.target.resident != nil:
		attempt.Resident = j.target.resident()
	}
	return r.keep(j.target, attempt, x)
}

// keep records an attempt, and fails if the run cannot go on after it.
func (r *runner) keep(t *benchTarget, attempt record.Attempt, x endpoint.Exchange) error {
	name := attempt.Target
	if t.hasChanged(x) {
		return fmt.Errorf("%s has changed its weights or calibration, and a run measures one model", name)
	}
	if err := r.log.Append(attempt); err != nil {
		return err
	}
	if attempt.Status == http.StatusPaymentRequired {
		return fmt.Errorf("%s wants payment (%s); add credit", name, x.Message)
	}
	if x.Message != attempt.Error {
		r.sayOnce([2]string{name, attempt.Error}, "%s failed: %s", name, x.Message)
	}
	r.bar.Add(1)
	if !x.Unreachable {
		t.unreachable.Store(0)
	} else if t.unreachable.Add(1) >= maxUnreachable {
		return fmt.Errorf("%s could not be reached %d times in a row (%s)", name, maxUnreachable, attempt.Error)
	}
	return r.spend(attempt)
}

func (r *runner) sayOnce(subject any, format string, args ...any) {
	if _, said := r.said.LoadOrStore(subject, true); !said {
		r.say(format, args...)
	}
}

// send times a request from due, or from its sending if due is zero.
func (r *runner) send(ctx context.Context, j job, due time.Time) (record.Attempt, endpoint.Exchange) {
	asked := j.item.QuestionSet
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
