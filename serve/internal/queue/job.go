package queue

import (
	"context"
	"slices"
	"time"

	"gavel/model"
)

// Job is one request's place in a queue, from [Queue.Admit] to [Job.End]. Its
// queue's mutex guards it.
type Job struct {
	queue *Queue
	flow  flow
	parts []part
	// tokens is the whole of the job, and used its share of the device so far.
	tokens int
	used   time.Duration
	// entered is when it took its place in the line.
	entered time.Time
	// long says that it cannot end within a client's patience, and runs in slices.
	long bool
	// slice is what a long job has left of its present one.
	slice time.Duration

	// round is the call of Run in progress, or nil.
	round *round
}

// part is the tokens that a job has left for one model, in pieces like those of sample.
type part struct {
	model  Model
	tokens int
	sample load
}

// round is the rows of one call of Run.
type round struct {
	model Model
	rows  []model.Row
	// pieces are the rows still to compute.
	pieces []piece
	// alone is set once a shared pass has failed, to find out whose fault it was.
	alone bool
	// pass is the one that has started on some of the rows, or nil, and inPass their tokens.
	pass   *pass
	inPass int

	outputs   []model.Output
	inference time.Duration
	// err is why the round ends early. It may be set while pass still runs.
	err  error
	done chan struct{}
}

// rest is the rows that have no output yet.
func (r *round) rest() []model.Row { return r.rows[len(r.outputs):] }

func (q *Queue) newJob(client string, all []Work) *Job {
	j := &Job{queue: q}
	for _, w := range all {
		first := loadOf(piecesOf(w.Rows))
		j.parts = append(j.parts, part{w.Model, first.tokens + w.LaterTokens, first})
		j.tokens += first.tokens + w.LaterTokens
	}
	j.flow = flow{client, octave(j.tokens)}
	return j
}

func (j *Job) partFor(m Model) *part {
	at := slices.IndexFunc(j.parts, func(p part) bool { return p.model == m })
	if at < 0 {
		at, j.parts = len(j.parts), append(j.parts, part{model: m})
	}
	return &j.parts[at]
}

func (j *Job) tokensLeft() (tokens int) {
	for _, p := range j.parts {
		tokens += p.tokens
	}
	return tokens
}

// forecast is a device time. It is a range where a state may leave the cache.
type forecast struct{ least, likely time.Duration }

// cost is the device time of the whole job.
func (j *Job) cost() (f forecast) {
	speed, certain := &j.queue.speed, j.used
	for _, p := range j.parts {
		unstarted := p.tokens
		if r := j.round; r != nil && r.pass != nil && r.model == p.model {
			unstarted -= r.inPass
			certain += r.pass.partOf(r.pass.remaining(), r.inPass)
		}
		certain += speed.cost(p.model, unstarted, p.sample.length())
		f.likely += speed.rereading(p.model, unstarted, p.sample)
	}
	return forecast{certain, certain + f.likely}
}

// need is the time that the job takes at its present place in the line.
func (j *Job) need() time.Duration {
	if j.long {
		return max(j.slice, 0)
	}
	return j.cost().likely - j.used
}

// Run computes rows, and returns the time of the passes that they were in. Even
// if ctx ends, no pass is reading the rows when Run returns. Calls must not overlap.
func (j *Job) Run(ctx context.Context, m Model, rows []model.Row) ([]model.Output, time.Duration, error) {
	if err := ctx.Err(); err != nil || len(rows) == 0 {
		return nil, 0, err
	}
	r := &round{model: m, rows: rows, pieces: piecesOf(rows), outputs: make([]model.Output, 0, len(rows)), done: make(chan struct{})}
	j.queue.change(func() {
		// A model need not declare its later rounds.
		p, given := j.partFor(m), loadOf(r.pieces)
		j.round, p.tokens, p.sample = r, max(p.tokens, given.tokens), given
	})
	select {
	case <-r.done:
	case <-ctx.Done():
		j.queue.change(func() { j.abandon(ctx.Err()) })
		<-r.done
	}
	if r.err != nil {
		return nil, r.inference, r.err
	}
	return r.outputs, r.inference, nil
}

// abandon drops the rows of a client that has left, and stops their pass if that serves nobody else.
func (j *Job) abandon(cause error) {
	r := j.round
	if r == nil {
		return // It ended meanwhile.
	}
	if r.err = cause; r.pass == nil {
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
	q.change(func() { q.line, q.long = without(q.line, j), without(q.long, j) })
}

func without[T comparable](all []T, one T) []T {
	if at := slices.Index(all, one); at >= 0 {
		return slices.Delete(all, at, at+1)
	}
	return all
}
