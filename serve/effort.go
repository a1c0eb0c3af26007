package serve

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"gavel/model"
)

// task is one call of a model's Answer, run as a coroutine that pauses whenever
// it needs rows computed. That lets the states of a batch queue as one job.
type task struct {
	model   *loaded
	request *model.Request

	resume func() ([]model.Row, bool)
	// rows are what the task waits for, and outputs what it is resumed with.
	rows    []model.Row
	outputs []model.Output

	result *model.Result
	err    error
}

func (t *task) answer(ctx context.Context) iter.Seq[[]model.Row] {
	return func(yield func([]model.Row) bool) {
		defer catchPanic(&t.err)
		var turn sync.Mutex // A model may run rows from several goroutines.
		t.result, t.err = t.model.Answer(ctx, t.request, func(_ context.Context, rows []model.Row) ([]model.Output, error) {
			turn.Lock()
			defer turn.Unlock()
			if !yield(rows) {
				return nil, context.Canceled
			}
			return t.outputs, nil
		})
	}
}

// effort is the work done for one HTTP request.
type effort struct {
	limits Limits
	tokens int
	// admitted: once some rows have been computed, a full queue does not refuse the rest.
	admitted bool
	timing   Timing
	// failed is the task whose own error ended the work, if any.
	failed *task
}

// complete gives every task its result, size at a time, or all at once if size is 0.
func (e *effort) complete(ctx context.Context, tasks []*task, size int) error {
	for together := range slices.Chunk(tasks, cmp.Or(size, len(tasks))) {
		if err := e.completeTogether(ctx, together); err != nil {
			return err
		}
	}
	return nil
}

func (e *effort) completeTogether(ctx context.Context, tasks []*task) (err error) {
	for _, t := range tasks {
		var stop func()
		t.resume, stop = iter.Pull(t.answer(ctx))
		defer stop()
	}
	for {
		if tasks, err = e.advance(ctx, tasks); err != nil || len(tasks) == 0 {
			return err
		}
		for rest := tasks; len(rest) > 0; {
			var same, others []*task
			for _, t := range rest {
				if t.model == rest[0].model {
					same = append(same, t)
				} else {
					others = append(others, t)
				}
			}
			if err := e.compute(ctx, same); err != nil {
				return err
			}
			rest = others
		}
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
		if e.tokens, err = e.limits.checkWork(t.rows, e.tokens); err != nil {
			return nil, err
		}
	}
	return waiting, nil
}

// compute queues the rows of tasks that have the same model.
func (e *effort) compute(ctx context.Context, tasks []*task) error {
	var rows []model.Row
	for _, t := range tasks {
		rows = append(rows, t.rows...)
	}
	m, start := tasks[0].model, time.Now()
	outputs, inference, err := m.queue.Run(ctx, m, rows, e.admitted)
	e.timing.Inference += inference
	e.timing.Queue += time.Since(start) - inference
	if err != nil {
		return err
	}
	e.admitted = true
	for _, t := range tasks {
		t.outputs, outputs = slices.Clip(outputs[:len(t.rows)]), outputs[len(t.rows):]
	}
	return nil
}
