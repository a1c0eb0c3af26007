package queue

import (
	"context"
	"time"

	"gavel/model"
)

// Job is one request's place in a queue, from [Queue.Admit] to [Job.End]. Its
// queue's mutex guards it.
type Job struct {
	queue *Queue
	flow
	speed    *speed
	priority Priority

	// tokens are those still to compute, in sequences of about length.
	tokens, length int
	// entered is when it took its place in the line.
	entered time.Time
	// spent is its share of the passes that have ended.
	spent time.Duration
	// A long job cannot end within clientTimeout. It leaves the line when it has used sliceEnd.
	long     bool
	sliceEnd time.Duration

	// round is the call of Run in progress, or nil.
	round *round
}

// round is the rows of one call of Run.
type round struct {
	// waiting have no output yet. pass, unless nil, has started on the first taken of them, of so many tokens.
	waiting            []sequence
	pass               *pass
	taken, takenTokens int
	// alone is set once a shared pass has failed, to find out whose fault it was.
	alone bool

	outputs   []model.Output
	inference time.Duration
	// err is why the round ends early. It may be set while pass still runs.
	err  error
	done chan struct{}
}

// timeInPass is the job's share of the time that its present pass has run.
func (j *Job) timeInPass() time.Duration {
	r := j.round
	if r == nil || r.pass == nil {
		return 0
	}
	share := float64(r.takenTokens) / float64(max(r.pass.tokens, 1))
	return time.Duration(share * float64(r.pass.elapsed()))
}

// used is the job's device time so far.
func (j *Job) used() time.Duration { return j.spent + j.timeInPass() }

// left is the device time still to come. A job that has overrun is guessed to go on for half as long again.
func (j *Job) left() time.Duration {
	left := j.speed.predict(j.tokens, j.length) - j.timeInPass()
	return max(left, -left/2)
}

// cost is the device time of the whole job.
func (j *Job) cost() time.Duration { return j.used() + j.left() }

// need is the time that the job takes at its present place in the line.
func (j *Job) need() time.Duration {
	if j.long {
		return max(j.sliceEnd-j.used(), 0)
	}
	return j.left()
}

// Run computes rows, and returns the time of the passes that they were in. Even
// if ctx ends, no pass is reading the rows when Run returns. Calls must not overlap.
func (j *Job) Run(ctx context.Context, rows []model.Row) ([]model.Output, time.Duration, error) {
	if err := ctx.Err(); err != nil || len(rows) == 0 {
		return nil, 0, err
	}
	r := &round{waiting: sequencesOf(rows), done: make(chan struct{})}
	j.startRound(r)
	select {
	case <-r.done:
	case <-ctx.Done():
		j.abandon(ctx.Err())
		<-r.done
	}
	if r.err != nil {
		return nil, r.inference, r.err
	}
	return r.outputs, r.inference, nil
}

func (j *Job) startRound(r *round) {
	tokens, length := measure(r.waiting)
	j.queue.lock()
	defer j.queue.unlock()
	j.round = r
	j.tokens = max(j.tokens, tokens) // A model need not declare its later rounds.
	j.length = length
}

// abandon drops the rows of a client that has left, and stops their pass if that serves nobody else.
func (j *Job) abandon(cause error) {
	j.queue.lock()
	defer j.queue.unlock()
	r := j.round
	if r == nil {
		return // It ended meanwhile.
	}
	r.err = cause
	if r.pass == nil {
		j.endRound()
	} else if !r.pass.wanted() {
		r.pass.cancel()
	}
}

func (j *Job) endRound() {
	close(j.round.done)
	j.round = nil
}

// End gives up the job's place. No call of Run may be in progress.
func (j *Job) End() {
	q := j.queue
	q.lock()
	defer q.unlock()
	q.line = without(q.line, j)
	q.long = without(q.long, j)
	q.background = without(q.background, j)
}
