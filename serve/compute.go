package serve

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"gavel/model"
	"gavel/serve/internal/queue"
)

// compute gives every task its result, together at a time, or all at once if that is 0. The
// limits and a full queue refuse before any row runs. Once it returns, none of its rows is running.
func (s *Server) compute(ctx context.Context, l *lease, tasks []*task, together int) (Timing, error) {
	c := &computation{limits: s.config.Limits, lease: l}
	err := c.run(ctx, tasks, together)
	return c.timing, err
}

// computation takes the tasks of one call through their models' queues.
type computation struct {
	limits Limits
	lease  *lease

	jobs   map[*servedModel]*queue.Job
	tokens int
	timing Timing
}

func (c *computation) run(ctx context.Context, tasks []*task, together int) error {
	defer c.end(tasks)
	waiting, err := c.advance(ctx, tasks)
	if err != nil {
		return err
	}
	c.lease.prepared()
	if err := c.lease.reserve(c.tokens * perToken); err != nil {
		return err
	}
	if err := c.admit(ctx, waiting); err != nil {
		return err
	}
	for chunk := range slices.Chunk(waiting, cmp.Or(together, len(waiting), 1)) {
		if err := c.finish(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

// advance takes each task up to its next rows, and returns those that have any.
func (c *computation) advance(ctx context.Context, tasks []*task) (waiting []*task, _ error) {
	for _, t := range tasks {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if t.resume == nil {
			t.start(ctx)
		}
		before := t.tokens()
		if t.advance(c.limits) {
			waiting = append(waiting, t)
			c.tokens += t.tokens() - before
		}
		_, tooLong := errors.AsType[*model.TooLongError](t.err)
		t.failed = t.err != nil && (!t.mayFail || !tooLong)
		if t.failed {
			return nil, t.err
		}
		if err := c.limits.checkTokens(c.tokens); err != nil {
			return nil, err
		}
	}
	return waiting, nil
}

// admit gets a job for each model's tasks.
func (c *computation) admit(ctx context.Context, waiting []*task) error {
	c.jobs = map[*servedModel]*queue.Job{}
	for _, tasks := range byModel(waiting) {
		m := tasks[0].model
		work := queue.Work{
			Model:    m,
			Client:   c.lease.client,
			Priority: c.lease.priority,
			Rows:     waitingRows(tasks),
		}
		work.Deadline, _ = ctx.Deadline()
		for _, t := range tasks {
			work.LaterTokens += t.tokens() - t.asked
		}
		job, err := m.queue.Admit(work)
		if err != nil {
			return err
		}
		c.jobs[m] = job
	}
	return nil
}

// finish computes rounds of rows until no task wants another.
func (c *computation) finish(ctx context.Context, waiting []*task) (err error) {
	for len(waiting) > 0 {
		for _, tasks := range byModel(waiting) {
			if err := c.computeRound(ctx, tasks); err != nil {
				return err
			}
		}
		waiting, err = c.advance(ctx, waiting)
		if err != nil {
			return err
		}
	}
	return nil
}

// computeRound runs the rows of tasks that have the same model.
func (c *computation) computeRound(ctx context.Context, tasks []*task) error {
	start := time.Now()
	outputs, inference, err := c.jobs[tasks[0].model].Run(ctx, waitingRows(tasks))
	c.timing.Inference += inference
	c.timing.Queue += time.Since(start) - inference
	if err != nil {
		return err
	}
	for _, t := range tasks {
		t.outputs = slices.Clip(outputs[:len(t.rows)])
		outputs = outputs[len(t.rows):]
	}
	return nil
}

func (c *computation) end(tasks []*task) {
	for _, job := range c.jobs {
		job.End()
	}
	for _, t := range tasks {
		if t.stop != nil {
			t.stop()
		}
	}
}
