package label

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/internal/progress"
	"gavel/target"
	"gavel/target/endpoint"
)

const (
	// The most rows in flight by default. gavel batches them, and says when it has too many.
	gavelConcurrency, otherConcurrency = 256, 32
	// failuresInARow are taken for a fault of the target or of the questions.
	failuresInARow = 20
	failuresShown  = 5
	// statusOverloaded is Jev's own.
	statusOverloaded = 529
)

// asker sends the rows that the journal has no answers for.
type asker struct {
	*run
	client *target.Client
	pace   *pace
	bar    *progress.Bar
	// answered counts the rows of this run, and resumed those of earlier ones.
	answered atomic.Int64
	resumed  int

	mutex          sync.Mutex
	latest         time.Time
	failed, streak int
	// firstFailure is for the run's last words.
	firstFailure string
}

// ask returns the number of rows that got no answer.
func (r *run) ask(ctx context.Context) (failed int, err error) {
	a := &asker{run: r}
	if a.client, err = r.Target.Open(ctx); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, a.client.Close()) }()
	if r.Target.Start == nil {
		a.client.Timeout = r.Timeout
	}
	facts := a.client.Describe(ctx)
	if err := r.journal.begin(r.settings(a.client, facts)); err != nil {
		return 0, err
	}
	if err := a.countResumed(ctx); err != nil {
		return 0, err
	}
	if a.pace = newPace(cmp.Or(r.Concurrency, otherConcurrency)); facts["family"] != "" {
		a.pace = newPace(cmp.Or(r.Concurrency, gavelConcurrency))
	}
	switch err := a.askAll(ctx); {
	case err != nil:
		return 0, err
	case a.failed > 0 && a.failed == r.texts:
		return 0, fmt.Errorf("no row got an answer: %s", a.firstFailure)
	case a.failed > 0 && !r.SkipFailed:
		return 0, fmt.Errorf("%s row(s) got no answer, so nothing was written; correct them or try again, or add --skip-failed to leave their answers empty (%s)",
			plain.Count(a.failed), a.firstFailure)
	}
	return a.failed, nil
}

// settings holds no key: what may have one is there as a digest.
func (r *run) settings(client *target.Client, facts map[string]string) map[string]string {
	digest := func(parts ...any) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts))) }
	flags := maps.Clone(r.Target.Flags)
	delete(flags, "threads")
	delete(flags, "cache-dir")
	source := r.Target.Source
	if r.Target.Start == nil {
		source = endpoint.Public(client.URL)
	}
	settings := map[string]string{"target": digest(source, r.Target.Model, r.Target.Extra, flags), "calibration": r.Calibration, "text columns": r.Read.TextColumn, "questions": ""}
	if r.source.Asks != nil {
		settings["questions"] = digest(r.source.Asks.Spelling)
	}
	for name, fact := range facts {
		settings["model's "+name] = fact
	}
	return settings
}

// eachText visits the rows that have a text, and says which have their answers.
func (a *asker) eachText(ctx context.Context, visit func(index int, row dataset.Row, done bool)) error {
	index := -1
	return a.source.Rows(func(row dataset.Row) error {
		index++
		e, err := a.journal.read(index, row)
		if err == nil && row.State != nil {
			visit(index, row, e != nil)
		}
		return cmp.Or(err, context.Cause(ctx))
	})
}

func (a *asker) countResumed(ctx context.Context) error {
	if !a.journal.hasEntries() {
		return nil
	}
	err := a.eachText(ctx, func(_ int, _ dataset.Row, done bool) {
		if done {
			a.resumed++
		}
	})
	if err == nil {
		fmt.Fprintf(a.Log, "Resuming: %s of %s rows have their answers.\n", plain.Count(a.resumed), plain.Count(a.texts))
	}
	return err
}

func (a *asker) askAll(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a.bar, a.latest = progress.Steps(a.Log, "labelling", a.texts-a.resumed), time.Now()
	defer a.bar.Done()
	var rows sync.WaitGroup
	err := a.eachText(ctx, func(index int, row dataset.Row, done bool) {
		if done {
			return
		}
		a.pace.enter()
		rows.Go(func() {
			defer a.pace.leave()
			x := a.send(ctx, row)
			if x.Outcome != endpoint.Valid && ctx.Err() != nil {
				return
			}
			if err := a.settle(index, row, x); err != nil {
				stop(err)
			}
		})
	})
	if err != nil {
		stop(err)
	}
	rows.Wait()
	return context.Cause(ctx)
}

// send has its own retries, because the pace must hear of each refusal when it comes.
func (a *asker) send(ctx context.Context, row dataset.Row) endpoint.Exchange {
	body := a.client.Body(row.Asks.Request, row.Asks.Questions, row.State)
	for failures, before := 0, a.answered.Load(); ; failures++ {
		start := time.Now()
		x := a.client.Send(ctx, body, row.Asks.Questions)
		if x.Outcome == endpoint.Valid {
			a.pace.answered(time.Since(start))
			return x
		}
		answered := a.answered.Load()
		if x.Outcome == endpoint.RateLimited || x.Status == http.StatusServiceUnavailable || x.Status == statusOverloaded {
			// While others get through, a refusal only says to wait.
			if a.pace.busy(); answered > before {
				failures, before = 0, answered
			}
		}
		if !x.Passing() || x.Status == http.StatusPaymentRequired || x.Unreachable && answered == 0 || failures >= a.Retries {
			return x
		}
		select {
		case <-time.After(min(cmp.Or(x.RetryAfter, time.Second<<min(failures, 6)/2), time.Minute)):
		case <-ctx.Done():
			return x
		}
	}
}

// rowFaults are the statuses that may be about one row. The other refusals would come for all.
var rowFaults = []int{http.StatusOK, http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// settle stores an answer or counts a failure. Its error stops the run.
func (a *asker) settle(index int, row dataset.Row, x endpoint.Exchange) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if x.Outcome == endpoint.Valid {
		e, now := newEntry(x, row.Asks.Questions), time.Now()
		e.Elapsed, a.latest, a.streak = now.Sub(a.latest), now, 0
		a.answered.Add(1)
		a.bar.Add(1)
		return a.journal.write(index, row, e)
	}
	if x.Unreachable || x.Status == http.StatusPaymentRequired || !x.Passing() && !slices.Contains(rowFaults, x.Status) {
		return fmt.Errorf("%s: %s", a.client.Name(), x.Message)
	}
	failure := a.source.At(row.Line) + ": " + x.Message
	if a.failed++; a.failed <= failuresShown {
		fmt.Fprintln(a.Log, plain.Line("No answer for "+failure))
	}
	a.firstFailure = cmp.Or(a.firstFailure, failure)
	a.bar.Add(1)
	// Once any row has an answer the questions are sound, and a refusal is the row's own.
	if x.Passing() || !a.SkipFailed && a.answered.Load() == 0 && a.resumed == 0 {
		a.streak++
	}
	if a.streak >= failuresInARow {
		return fmt.Errorf("stopped after %d failures in a row, the last at %s", a.streak, failure)
	}
	return nil
}
