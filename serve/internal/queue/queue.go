// Package queue shares a device among the rows of many requests. It knows no HTTP
// and no family of models.
//
// A request is admitted or refused once, for all of its work, by the wait that
// measured speeds predict (admission.go, speed.go). It then has a place in one
// line (line.go), whose front the device computes in passes (pass.go).
package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"gavel/model"
)

// ErrFull refuses work for which there is no room now.
var ErrFull = errors.New("the device's queue is full")

// mostInterrupted bounds the passes that are half done.
const mostInterrupted = 16

// Model computes rows. Only rows of one Model share a pass.
type Model interface {
	Run(context.Context, []model.Row) ([]model.Output, error)
}

// Config sets up a Queue.
type Config struct {
	// PassTokens is the size up to which rows share a pass.
	PassTokens int
	// Packs says that the device computes different prefixes together, and not in turn.
	Packs bool
	// Limit, unless 0, admits by tokens, whatever the wait.
	Limit   int
	Watcher Watcher
}

// Watcher is told what the queue does, under its lock.
type Watcher interface {
	// Computed is called after a pass that succeeded.
	Computed(m Model, requests int, rows []model.Row, outputs []model.Output)
}

// Queue shares one device among requests. It has no timer: a pass starts as soon
// as the device is free, with whatever is waiting.
type Queue struct {
	config Config

	mutex sync.Mutex
	// now is the time of the last tick.
	now time.Time
	// line is in the order of running. It has one of the long jobs, which are in order of arrival.
	line, long  []*Job
	running     *pass
	interrupted []*pass
	speed       speed
	history     [octaves]history
}

// New returns an empty queue.
func New(config Config) *Queue {
	return &Queue{config: config, speed: speed{rates: map[Model]*[octaves]ratio{}}}
}

// Admit gives a request a place for all its work, or returns [ErrFull]. Clients
// that are told apart by name get room of their own.
func (q *Queue) Admit(client string, work ...Work) (*Job, error) {
	j := q.newJob(client, work)
	if !q.enter(j, q.admits) {
		return nil, ErrFull
	}
	return j, nil
}

// Insist is Admit for the server's own work, which is never refused.
func (q *Queue) Insist(work ...Work) *Job {
	j := q.newJob("", work)
	q.enter(j, func(*Job, time.Duration) bool { return true })
	return j
}

func (q *Queue) enter(j *Job, admits func(j *Job, wait time.Duration) bool) (admitted bool) {
	q.change(func() {
		j.entered, j.long = q.now, j.cost().least > patience
		at, wait := q.place(j.cost().likely)
		switch admitted = admits(j, wait); {
		case admitted && j.long:
			q.long = append(q.long, j)
		case admitted:
			q.line = slices.Insert(q.line, at, j)
		}
	})
	return admitted
}

// Status is what a queue holds.
type Status struct {
	Requests, Tokens int
	// Limit is the tokens that it has room for, at the device's recent speed.
	Limit int
	// Wait is what is expected for a request that joins at the back.
	Wait time.Duration
}

// Status describes the queue as it is now.
func (q *Queue) Status() (s Status) {
	q.change(func() {
		for j := range q.jobs {
			s.Requests, s.Tokens = s.Requests+1, s.Tokens+j.tokensLeft()
		}
		s.Wait = q.backlog()
		if s.Limit = q.config.Limit; s.Limit == 0 {
			s.Limit = q.speed.tokensIn(horizon)
		}
	})
	return s
}

// jobs yields each job once.
func (q *Queue) jobs(yield func(*Job) bool) {
	for _, j := range q.line {
		if !j.long && !yield(j) {
			return
		}
	}
	slices.Values(q.long)(yield)
}

// change does something to the queue, and then gives a free device its next pass.
func (q *Queue) change(do func()) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.tick()
	do()
	q.rotate()
	if q.running != nil {
		return
	}
	switch j := q.next(); {
	case j == nil:
	case j.round.pass == nil:
		q.running = q.newPass(j)
		q.running.start()
	default:
		q.running = j.round.pass
		q.interrupted = without(q.interrupted, q.running)
		q.running.resume <- struct{}{}
	}
}

// tick charges the running pass's jobs with the time since the last tick.
func (q *Queue) tick() {
	before := q.now
	if q.now = time.Now(); q.running == nil {
		return
	}
	p, passed := q.running, q.now.Sub(before)
	p.ran += passed
	for _, s := range p.shares {
		own := p.partOf(passed, s.job.round.inPass)
		s.job.used, s.job.slice = s.job.used+own, s.job.slice-own
	}
	q.demote(p)
	q.rotate()
}

// next is the job whose turn it is, or nil if none has rows waiting.
func (q *Queue) next() *Job {
	// A pass that nobody wants needs only a moment, to free its memory.
	for _, p := range q.interrupted {
		if !p.wanted() {
			return p.shares[0].job
		}
	}
	for _, jobs := range [][]*Job{q.line, q.long[:min(1, len(q.long))]} {
		if at := slices.IndexFunc(jobs, func(j *Job) bool { return j.round != nil }); at >= 0 {
			return jobs[at]
		}
	}
	if q.running != nil {
		return q.running.shares[0].job
	}
	return nil
}
