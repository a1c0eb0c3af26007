package serve

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"gavel/model"
	"gavel/model/queueing"
	"gavel/serve/internal/queue"
)

// task is one call of a model's Answer, run as a coroutine that pauses whenever
// it needs rows computed. That lets a request be counted whole before any of it
// runs, and the states of a batch queue as one job.
type task struct {
	model   *servedModel
	request *model.Request

	resume func() ([]model.Row, bool)
	stop   func()
	// rows are what the task waits for, and outputs what it is resumed with.
	rows    []model.Row
	outputs []model.Output
	// declared is what the model said of all its rounds, if anything. asked is the tokens
	// of the rounds so far, and counted those that the effort has counted for it.
	declared       queueing.Plan
	asked, counted int

	result *model.Result
	err    error
}

func (t *task) answer(ctx context.Context) iter.Seq[[]model.Row] {
	return func(yield func([]model.Row) bool) {
		defer catchPanic(&t.err)
		var turn sync.Mutex // A model may run rows from several goroutines.
		t.result, t.err = t.model.Answer(queueing.WithPlan(ctx, &t.declared), t.request, func(_ context.Context, rows []model.Row) ([]model.Output, error) {
			turn.Lock()
			defer turn.Unlock()
			if !yield(rows) {
				return nil, context.Canceled
			}
			return t.outputs, nil
		})
	}
}

// effort is the work done for one HTTP request: plan, complete, and in any case end.
type effort struct {
	limits Limits
	// insists is for the server's own work, which a full queue does not refuse.
	insists bool

	started, waiting []*task
	rows, tokens     int
	jobs             map[*queue.Queue]*queue.Job
	timing           Timing
	// failed is the task whose own error ended the work, if any.
	failed *task
}

// plan takes every task up to its first rows, and refuses work beyond the limits.
func (e *effort) plan(ctx context.Context, tasks []*task) error {
	for _, t := range tasks {
		t.resume, t.stop = iter.Pull(t.answer(ctx))
		e.started = append(e.started, t)
		waiting, err := e.advance(ctx, []*task{t})
		if err != nil {
			return err
		}
		e.waiting, e.rows = append(e.waiting, waiting...), e.rows+max(t.declared.Rows, len(t.rows))
	}
	return nil
}

// complete gives every task its result, size at a time, or all at once if size is 0.
// A full queue refuses all of them before any is computed.
func (e *effort) complete(ctx context.Context, client string, size int) (err error) {
	if err := e.admit(client); err != nil {
		return err
	}
	for tasks := range slices.Chunk(e.waiting, cmp.Or(size, len(e.waiting), 1)) {
		for len(tasks) > 0 {
			for _, same := range byModel(tasks) {
				if err := e.compute(ctx, same); err != nil {
					return err
				}
			}
			if tasks, err = e.advance(ctx, tasks); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *effort) admit(client string) error {
	work := map[*queue.Queue][]queue.Work{}
	for _, same := range byModel(e.waiting) {
		m := same[0].model
		w := queue.Work{Model: m, Rows: waitingRows(same)}
		for _, t := range same {
			w.LaterTokens += t.counted - t.asked
		}
		work[m.queue] = append(work[m.queue], w)
	}
	e.jobs = map[*queue.Queue]*queue.Job{}
	for q, all := range work {
		if e.insists {
			e.jobs[q] = q.Insist(all...)
			continue
		}
		job, err := q.Admit(client, all...)
		if err != nil {
			return err
		}
		e.jobs[q] = job
	}
	return nil
}

func (e *effort) end() {
	for _, job := range e.jobs {
		job.End()
	}
	for _, t := range e.started {
		t.stop()
	}
}

// advance resumes each task, and returns those that now wait for rows.
func (e *effort) advance(ctx context.Context, tasks []*task) (waiting []*task, err error) {
	for _, t := range tasks {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var paused bool
		if t.rows, paused = t.resume(); paused {
			waiting = append(waiting, t)
		} else if t.err != nil {
			e.failed = t
			return nil, t.err
		}
		tokens, longest := measureRows(t.rows)
		t.asked += tokens
		more := max(t.asked, t.declared.Tokens) - t.counted
		t.counted, e.tokens = t.counted+more, e.tokens+more
		if err := e.limits.checkWork(e.tokens, max(longest, t.declared.Longest)); err != nil {
			return nil, err
		}
	}
	return waiting, nil
}

// compute runs the rows of tasks that have the same model.
func (e *effort) compute(ctx context.Context, tasks []*task) error {
	m, start := tasks[0].model, time.Now()
	outputs, inference, err := e.jobs[m.queue].Run(ctx, m, waitingRows(tasks))
	e.timing.Inference += inference
	e.timing.Queue += time.Since(start) - inference
	if err != nil {
		return err
	}
	for _, t := range tasks {
		t.outputs, outputs = slices.Clip(outputs[:len(t.rows)]), outputs[len(t.rows):]
	}
	return nil
}

func byModel(tasks []*task) (groups [][]*task) {
	for _, t := range tasks {
		at := slices.IndexFunc(groups, func(group []*task) bool { return group[0].model == t.model })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], t)
	}
	return groups
}

func waitingRows(tasks []*task) (rows []model.Row) {
	for _, t := range tasks {
		rows = append(rows, t.rows...)
	}
	return rows
}

// measureRows counts a shared prefix once in the total, and in full in each row's length.
func measureRows(rows []model.Row) (tokens, longest int) {
	for i, row := range rows {
		tokens, longest = tokens+len(row.Tokens), max(longest, len(row.Prefix)+len(row.Tokens))
		if !queue.Continues(rows, i) {
			tokens += len(row.Prefix)
		}
	}
	return tokens, longest
}
