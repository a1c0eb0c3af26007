package bulk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gavel/internal/plain"
	"gavel/internal/progress"
	"gavel/model"
	"gavel/model/tree"
	"gavel/target"
	"gavel/target/endpoint"
)

const (
	// The most rows in flight by default. gavel batches them, and says when it has too many.
	gavelConcurrency = 256
	otherConcurrency = 32
	// maxFailureStreak failures in a row are taken for a fault of the target or of the questions.
	maxFailureStreak = 20
	failuresShown    = 5
	// statusOverloaded is Jev's own.
	statusOverloaded = 529
)

// asker sends the rows that the journal has no answers for.
type asker struct {
	*Job
	requests Requests
	client   *target.Client
	window   *window
	bar      *progress.Bar
	// answered counts the rows of this run.
	answered atomic.Int64

	mutex                  sync.Mutex
	bill                   Bill
	modelName, fingerprint string
	lastAnswer             time.Time
	failureStreak          int
	firstFailure           string
}

// Ask gets an answer for each of the requests, of which count have a state.
func (j *Job) Ask(ctx context.Context, count int, requests Requests) (Bill, error) {
	client, err := j.config.Target.Open(ctx)
	if err != nil {
		return Bill{}, err
	}
	if !j.config.Target.IsLocal() {
		client.Timeout = j.config.Timeout
	}
	a := &asker{Job: j, requests: requests, client: client, bill: Bill{price: j.config.Target.Price}}
	err = a.run(ctx, count)
	return a.bill, errors.Join(err, client.Close())
}

func (a *asker) run(ctx context.Context, count int) error {
	if a.config.Overflow != "" && (a.client.OpenAI || endpoint.IsChat(a.client.URL)) {
		return errors.New("this target's API has no overflow policy; drop --overflow")
	}
	facts := a.client.Describe(ctx)
	concurrency := otherConcurrency
	if facts["family"] != "" {
		concurrency = gavelConcurrency
	}
	a.window = newWindow(cmp.Or(a.config.Concurrency, concurrency))

	if err := a.resume(ctx, count, a.settings(facts)); err != nil {
		return err
	}
	if err := a.askRest(ctx, count-a.bill.Resumed); err != nil {
		return err
	}
	switch answered, failed := a.bill.Rows, a.bill.Failed; {
	case answered+failed != count:
		return fmt.Errorf("%s rows had a text at first, and then %s; check that nothing is changing the file",
			plain.Count(count), plain.Count(answered+failed))
	case failed > 0 && answered == 0:
		return fmt.Errorf("no row got an answer: %s", a.firstFailure)
	case failed > 0 && !a.config.SkipFailed:
		return fmt.Errorf("%s %w (%s); correct them or try again", plain.Count(failed), ErrRowsFailed, a.firstFailure)
	}
	return nil
}

// ErrRowsFailed marks the error that [Config.SkipFailed] would spare.
var ErrRowsFailed = errors.New("row(s) got no answer")

// resume gives the rows their answers from earlier runs.
func (a *asker) resume(ctx context.Context, count int, settings map[string]string) error {
	if !a.journal.hasEntries() {
		return a.journal.begin(settings)
	}
	if err := a.journal.checkSettings(settings, a.config.AllowModelChange); err != nil {
		return err
	}
	if a.journal.head.Version == 1 {
		if err := a.migrate(ctx, settings); err != nil {
			return err
		}
	}
	entries, err := a.journal.scan()
	if err != nil {
		return err
	}
	err = a.requests.each(ctx, func(row int, r Request) error {
		offset, found := entries.take(r.key())
		if !found {
			return nil
		}
		_, result, err := a.journal.read(offset)
		if err != nil {
			return err
		}
		if err := a.checkModel(result); err != nil {
			return err
		}
		a.bill.add(result)
		a.bill.Resumed++
		return a.index.set(row, offset)
	})
	if err != nil {
		return err
	}
	resumed := plain.Count(a.bill.Resumed)
	fmt.Fprintf(a.config.Log, "Resuming: %s of %s rows have their answers.\n", resumed, plain.Count(count))
	return nil
}

func (a *asker) askRest(ctx context.Context, count int) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a.bar = progress.Steps(a.config.Log, "labelling", count)
	defer a.bar.Done()
	a.lastAnswer = time.Now()
	var inFlight sync.WaitGroup
	err := a.requests.each(ctx, func(row int, r Request) error {
		offset, err := a.index.get(row)
		if err != nil || offset != unaskedRow {
			return err
		}
		a.window.enter()
		inFlight.Go(func() {
			defer a.window.leave()
			x := a.send(ctx, r)
			if x.Outcome != endpoint.Valid && ctx.Err() != nil {
				return
			}
			if err := a.record(row, r, x); err != nil {
				stop(err)
			}
		})
		return nil
	})
	if err != nil {
		stop(err)
	}
	inFlight.Wait()
	return context.Cause(ctx)
}

// send tells the window of every reply as it comes, and decides when to give up.
func (a *asker) send(ctx context.Context, r Request) endpoint.Exchange {
	request := r.QuestionSet.Request
	if a.config.Overflow != "" && tree.At(request, "overflow").IsBlank() {
		request = tree.With(request, "overflow", model.Text(string(a.config.Overflow)))
	}
	body := a.client.Body(request, r.QuestionSet.Questions, r.State)
	failures := 0
	answeredBefore := a.answered.Load()
	return a.client.SendUntil(ctx, body, r.QuestionSet.Questions, func(x endpoint.Exchange, took time.Duration) bool {
		if x.Outcome == endpoint.Valid {
			a.window.answered(took)
			return true
		}
		answered := a.answered.Load()
		if isBusy(x) {
			a.window.busy()
		}
		// While others get through, a refusal only says to wait.
		if isBusy(x) && answered > answeredBefore {
			failures = 0
			answeredBefore = answered
		}
		failures++
		return failures > a.config.Retries || x.Unreachable && answered == 0
	})
}

func isBusy(x endpoint.Exchange) bool {
	return x.Outcome == endpoint.RateLimited ||
		x.Status == http.StatusServiceUnavailable || x.Status == statusOverloaded
}

// record stores an answer or counts a failure. Its error stops the run.
func (a *asker) record(row int, r Request, x endpoint.Exchange) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if x.Outcome != endpoint.Valid {
		return a.recordFailure(row, r, x)
	}
	result := newResult(x, r.QuestionSet.Questions)
	if err := a.checkModel(result); err != nil {
		return err
	}
	if !a.config.Probabilities {
		for i := range result.Answers {
			result.Answers[i].Probabilities = nil
		}
	}
	now := time.Now()
	result.Seconds = now.Sub(a.lastAnswer).Seconds()
	a.lastAnswer = now
	offset, err := a.journal.add(r.key(), result)
	if err != nil {
		return err
	}
	a.failureStreak = 0
	a.answered.Add(1)
	a.bill.add(result)
	a.bar.Add(1)
	return a.index.set(row, offset)
}

// rowFaults are the statuses that may be about one row. The other refusals would come for all.
var rowFaults = []int{
	http.StatusOK, http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity,
}

func (a *asker) recordFailure(row int, r Request, x endpoint.Exchange) error {
	refusesAll := x.Status == http.StatusPaymentRequired || !x.Transient() && !slices.Contains(rowFaults, x.Status)
	if x.Unreachable || refusesAll {
		return fmt.Errorf("%s: %s", a.client.Name(), x.Message)
	}
	failure := r.Place + ": " + x.Message
	a.firstFailure = cmp.Or(a.firstFailure, failure)
	a.bill.Failed++
	if a.bill.Failed <= failuresShown {
		fmt.Fprintln(a.config.Log, plain.Line("No answer for "+failure))
	}
	a.bar.Add(1)
	// Once any row has an answer the questions are sound, and a refusal is the row's own.
	if x.Transient() || !a.config.SkipFailed && a.bill.Rows == 0 {
		a.failureStreak++
	}
	if a.failureStreak >= maxFailureStreak {
		return fmt.Errorf("stopped after %d failures in a row, the last at %s", a.failureStreak, failure)
	}
	return a.index.set(row, failedRow)
}
