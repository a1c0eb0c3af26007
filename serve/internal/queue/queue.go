// Package queue shares a device among the rows of many requests. It knows no HTTP
// and no family of models.
package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"gavel/model"
)

// ErrFull refuses work for which there is no room now.
var ErrFull = errors.New("the device's queue is full")

// Model computes rows. Only rows of one Model share a pass.
type Model interface {
	Run(context.Context, []model.Row) ([]model.Output, error)
}

// Config sets up a Queue.
type Config struct {
	// PassTokens is the size up to which rows share a pass.
	PassTokens int
	// Limit, unless 0, replaces the limit in tokens that follows from speed.
	Limit   int
	Watcher Watcher
}

// Watcher is told what the queue does, under its lock.
type Watcher interface {
	// Waiting is called whenever one of the three may have changed.
	Waiting(requests, tokens, limit int)
	// Computed is called after a pass that succeeded.
	Computed(m Model, requests int, rows []model.Row, outputs []model.Output)
}

// Queue shares one device among requests. It has no timer: a pass starts as
// soon as the device is free, with whatever is waiting. Passes are led in turn
// by the oldest job and by the one with least left to do, so that neither long
// nor short requests starve, and equal ones are served in order.
type Queue struct {
	config Config

	mutex sync.Mutex
	// jobs are in order of arrival, and include those being computed.
	jobs []*job
	// working says that the goroutine which runs passes exists.
	working      bool
	shortestNext bool
	speed        speed
}

// New returns an empty queue.
func New(config Config) *Queue {
	q := &Queue{config: config}
	q.publish()
	return q
}

// Run computes rows, and returns the time of the passes that they were in. It
// refuses them if the queue is full, unless their request was admitted earlier.
// Even if ctx ends, no pass is reading the rows when Run returns.
func (q *Queue) Run(ctx context.Context, m Model, rows []model.Row, admitted bool) ([]model.Output, time.Duration, error) {
	if err := ctx.Err(); err != nil || len(rows) == 0 {
		return nil, 0, err
	}
	j := newJob(m, rows)
	if !q.add(j, admitted) {
		return nil, 0, ErrFull
	}
	select {
	case <-j.done:
	case <-ctx.Done():
		q.abandon(j, ctx.Err())
		<-j.done
	}
	if j.err != nil {
		return nil, j.inference, j.err
	}
	return j.outputs, j.inference, nil
}

func (q *Queue) add(j *job, admitted bool) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if !admitted && !q.hasRoom(j) {
		return false
	}
	q.jobs = append(q.jobs, j)
	q.publish()
	if !q.working {
		q.working = true
		go q.work()
	}
	return true
}

// hasRoom lets a job take up to half of the free room, and counts no job as
// more than a quarter of the limit. So a request of any size gets into a quiet
// queue, and large ones always leave room for small ones.
func (q *Queue) hasRoom(j *job) bool {
	limit := q.limit()
	weight := func(j *job) int { return min(j.tokens, max(1, limit/4)) }
	free := limit
	for _, waiting := range q.jobs {
		free -= weight(waiting)
	}
	return len(q.jobs) == 0 || 2*weight(j) <= free
}

func (q *Queue) limit() int { return cmp.Or(q.config.Limit, q.speed.queueTokens()) }

// abandon drops a job whose client has left, and stops its pass if that serves nobody else.
func (q *Queue) abandon(j *job, cause error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if !slices.Contains(q.jobs, j) {
		return // It ended meanwhile.
	}
	j.err = cause
	if j.pass == nil {
		q.finish(j)
		q.publish()
	} else if !j.pass.wanted() {
		j.pass.cancel()
	}
}

// work runs passes until no job is left.
func (q *Queue) work() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for len(q.jobs) > 0 {
		p := newPass(q.nextOrder(), q.config.PassTokens)
		ctx, cancel := context.WithCancel(context.Background())
		p.cancel = cancel

		q.mutex.Unlock()
		start := time.Now()
		outputs, err := p.run(ctx)
		took := time.Since(start)
		cancel()
		q.mutex.Lock()

		if err == nil {
			q.speed.observe(p.computed(outputs), took)
			q.config.Watcher.Computed(p.model, len(p.shares), p.rows, outputs)
		}
		q.settle(p, outputs, took, err)
		q.publish()
	}
	q.working = false
}

func (q *Queue) nextOrder() []*job {
	order := q.jobs
	if q.shortestNext {
		order = slices.Clone(order)
		slices.SortStableFunc(order, func(a, b *job) int { return cmp.Compare(a.tokens, b.tokens) })
	}
	q.shortestNext = !q.shortestNext
	return order
}

// settle hands a pass's outcome to its jobs.
func (q *Queue) settle(p *pass, outputs []model.Output, took time.Duration, err error) {
	for _, s := range p.shares {
		j := s.job
		j.pass = nil
		j.inference += took
		switch {
		case err == nil:
			j.outputs, outputs = append(j.outputs, outputs[:s.rows]...), outputs[s.rows:]
			j.pieces, j.tokens = j.pieces[s.pieces:], j.tokens-s.tokens
		case len(p.shares) > 1:
			j.alone = true
		case j.err == nil:
			j.err = err
		}
		if j.err != nil || len(j.pieces) == 0 {
			q.finish(j)
		}
	}
}

func (q *Queue) finish(j *job) {
	at := slices.Index(q.jobs, j)
	q.jobs = slices.Delete(q.jobs, at, at+1)
	close(j.done)
}

func (q *Queue) publish() {
	tokens := 0
	for _, j := range q.jobs {
		tokens += j.tokens
	}
	q.config.Watcher.Waiting(len(q.jobs), tokens, q.limit())
}
