package serve

import (
	"context"
	"iter"
	"slices"
	"sync"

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
	// mayFail lets the other tasks go on if this one is too long. Its err then says so.
	mayFail bool

	result *model.Result
	err    error
	// failed says that err is why the whole computation ended.
	failed bool

	resume func() ([]model.Row, bool)
	stop   func()
	// rows are what the task waits for, and outputs what it is resumed with.
	rows    []model.Row
	outputs []model.Output
	// plan is what the model declared of all its rounds, if anything.
	plan queueing.Plan
	// asked is the tokens of the rounds so far.
	asked int
}

func (t *task) start(ctx context.Context) {
	t.resume, t.stop = iter.Pull(func(yield func([]model.Row) bool) {
		defer catchPanic(&t.err)
		var mutex sync.Mutex // A model may run rows from several goroutines.
		run := func(_ context.Context, rows []model.Row) ([]model.Output, error) {
			mutex.Lock()
			defer mutex.Unlock()
			if !yield(rows) {
				return nil, context.Canceled
			}
			return t.outputs, nil
		}
		t.result, t.err = t.model.Answer(queueing.WithPlan(ctx, &t.plan), t.request, run)
	})
}

// advance runs the task up to its next rows, and reports whether there are any.
func (t *task) advance(limits Limits) (waiting bool) {
	t.rows, waiting = t.resume()
	longest := t.plan.Longest
	for i, row := range t.rows {
		longest = max(longest, len(row.Prefix)+len(row.Tokens))
		t.asked += len(row.Tokens)
		if !queue.Continues(t.rows, i) {
			t.asked += len(row.Prefix)
		}
	}
	if err := limits.checkRow(longest); err != nil && waiting {
		t.stop()
		t.err = err
		return false
	}
	return waiting
}

// tokens is the task's work over all rounds, as far as that is known.
func (t *task) tokens() int { return max(t.asked, t.plan.Tokens) }

func byModel(tasks []*task) (groups [][]*task) {
	for _, t := range tasks {
		at := slices.IndexFunc(groups, func(group []*task) bool { return group[0].model == t.model })
		if at < 0 {
			groups = append(groups, []*task{t})
		} else {
			groups[at] = append(groups[at], t)
		}
	}
	return groups
}

func waitingRows(tasks []*task) (rows []model.Row) {
	for _, t := range tasks {
		rows = append(rows, t.rows...)
	}
	return rows
}
