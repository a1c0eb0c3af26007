// Package queue shares a device among the rows of many requests. It knows no HTTP
// and no family of models.
//
// Admission control takes or refuses a request once, for all of its work, by the wait
// that its model's measured speed predicts (admission.go, speed.go). The request then has
// a place in one line, where short jobs overtake long ones (line.go). The device computes
// the front of the line in passes, each within a token budget and open to preemption (pass.go).
package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"gavel/model"
)

// ErrFull refuses work that the queue cannot take now.
var ErrFull = errors.New("the device's queue is full")

// Model computes rows. Only rows of one Model share a pass. Run must not panic.
type Model interface {
	Run(context.Context, []model.Row) ([]model.Output, error)
}

// Config sets up a Queue.
type Config struct {
	// PassTokens is the token budget of a pass.
	PassTokens int
	// Packs says that the device computes different prefixes together, and not one after another.
	Packs bool
	// Limit, unless 0, admits by tokens, whatever the wait.
	Limit int
	// Computed is called after a pass that succeeded, under the queue's lock.
	Computed func(m Model, requests int, rows []model.Row, outputs []model.Output)
}

// Queue shares one device among requests. It has no timer: a pass starts as soon
// as the device is free, with whatever is waiting.
type Queue struct {
	config Config

	mutex sync.Mutex
	// line is in the order of running. It has one long job at most, and the others wait in long.
	// Those in background run only when none in the line can.
	line, long, background []*Job
	admission              admission

	running   *pass
	preempted []*pass

	speeds map[Model]*speed
	// recent is the speed of the model that ran last.
	recent *speed
}

// New returns an empty queue.
func New(config Config) *Queue {
	return &Queue{config: config, speeds: map[Model]*speed{}, recent: &speed{}}
}

// Admit gives work a place in the queue, or returns [ErrFull].
func (q *Queue) Admit(work Work) (*Job, error) {
	j := &Job{queue: q, priority: work.Priority}
	j.tokens, j.length = measure(sequencesOf(work.Rows))
	j.tokens += work.LaterTokens
	j.flow = flow{client: work.Client, model: work.Model, size: sizeClass(j.tokens)}
	q.lock()
	defer q.unlock()
	if q.speeds[j.model] == nil {
		q.speeds[j.model] = &speed{}
	}
	j.speed = q.speeds[j.model]
	j.entered = time.Now()
	j.long = j.priority != Background && j.cost() > clientTimeout

	at, wait := q.place(j)
	switch {
	case !q.admits(j, wait, work.Deadline):
		return nil, ErrFull
	case j.priority == Background:
		q.background = append(q.background, j)
	case j.long:
		q.long = append(q.long, j)
	default:
		q.line = slices.Insert(q.line, at, j)
	}
	return j, nil
}

// Forget drops all that the queue knows of a model.
func (q *Queue) Forget(m Model) {
	q.lock()
	defer q.unlock()
	delete(q.speeds, m)
}

// Status is what a queue holds.
type Status struct {
	Requests, Tokens int
	// Limit is the tokens that it can hold, at the device's recent speed.
	Limit int
	// Wait is what is expected for a request that joins at the back.
	Wait time.Duration
}

// Status describes the queue as it is now.
func (q *Queue) Status() Status {
	q.lock()
	defer q.unlock()
	s := Status{Limit: q.config.Limit, Wait: backlog(q.line)}
	if s.Limit == 0 {
		s.Limit = q.recent.tokensIn(maxWait(0))
	}
	for _, j := range slices.Concat(q.line, q.long, q.background) {
		s.Requests++
		s.Tokens += j.tokens
	}
	return s
}

// lock brings the line up to date, since the running pass has gone on meanwhile.
func (q *Queue) lock() {
	q.mutex.Lock()
	q.demote()
	q.rotate()
}

// unlock first gives a free device its next pass.
func (q *Queue) unlock() {
	defer q.mutex.Unlock()
	q.rotate()
	if q.running != nil {
		return
	}
	j := q.next()
	switch {
	case j == nil:
	case j.round.pass == nil:
		q.running = q.newPass(j)
		q.running.start()
	default:
		q.running = j.round.pass
		q.preempted = without(q.preempted, q.running)
		q.running.resume()
	}
}

// next is the job that should have the device, or nil if none has rows waiting.
func (q *Queue) next() *Job {
	// A pass that nobody wants needs only a moment, to free its memory.
	for _, p := range q.preempted {
		if !p.wanted() {
			return p.jobs[0]
		}
	}
	for _, jobs := range [][]*Job{q.line, q.background} {
		for _, j := range jobs {
			if j.round != nil {
				return j
			}
		}
	}
	return nil
}

func without[T comparable](all []T, one T) []T {
	return slices.DeleteFunc(all, func(other T) bool { return other == one })
}
