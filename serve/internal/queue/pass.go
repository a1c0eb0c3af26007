package queue

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"gavel/model"
	"gavel/model/queueing"
)

// packedTokens is the size up to which a piece gains from company on a device that packs.
const packedTokens = 512

// pass is one call of a model's Run, with rows from one job or from several.
type pass struct {
	queue  *Queue
	model  Model
	shares []share
	rows   []model.Row
	load   load
	// ran leaves out the time for which the pass was interrupted.
	expected, ran time.Duration

	cancel context.CancelFunc
	resume chan struct{}
}

// share is one job's part of a pass.
type share struct {
	job          *Job
	pieces, rows int
}

// newPass takes the lead's next piece, whatever its size, and fills the budget with
// more of its pieces and then with short ones from behind it in the line. A long
// piece keeps the device busy by itself, and would only delay the others.
func (q *Queue) newPass(lead *Job) *pass {
	p := &pass{queue: q, model: lead.round.model, resume: make(chan struct{}, 1)}
	budget := q.config.PassTokens
	whole, mixes := max(budget, lead.round.pieces[0].tokens), q.mixes(lead)
	if p.take(lead, whole, whole, math.MaxInt64); !mixes {
		return p
	}
	longest := budget / 4
	if q.config.Packs {
		longest = max(longest, min(budget/2, packedTokens))
	}
	// Company delays the jobs before it, and may not take any of them past the horizon.
	spare, end := time.Duration(math.MaxInt64), time.Duration(0)
	for _, j := range q.line[slices.Index(q.line, lead):] {
		end += j.need()
		if j != lead && q.mixes(j) && j.round.model == p.model {
			before := p.expected
			p.take(j, budget, longest, max(spare, quiet-p.expected))
			spare -= p.expected - before
		}
		if q.config.Limit == 0 {
			spare = min(spare, horizon-end-q.now.Sub(j.entered))
		}
	}
	return p
}

// mixes reports whether a job's next rows may start beside another job's.
func (q *Queue) mixes(j *Job) bool {
	r := j.round
	return r != nil && r.pass == nil && !r.alone && !j.long && (q.config.Packs || len(r.rest()[0].Prefix) == 0)
}

// take adds j's next pieces of up to longest tokens, while the pass is within budget
// and they are within the time to spare.
func (p *pass) take(j *Job, budget, longest int, spare time.Duration) {
	r, s := j.round, share{job: j}
	r.inPass = 0
	for _, next := range r.pieces {
		if next.tokens > longest || p.load.tokens+next.tokens > budget {
			break
		}
		cost := p.queue.speed.cost(p.model, next.tokens, next.tokens)
		if spare -= cost; spare < 0 {
			break
		}
		s.pieces, s.rows, r.inPass = s.pieces+1, s.rows+next.rows, r.inPass+next.tokens
		p.load.add(next)
		p.expected += cost
	}
	if s.pieces > 0 {
		r.pass = p
		p.shares = append(p.shares, s)
		p.rows = append(p.rows, r.rest()[:s.rows]...)
	}
}

// remaining guesses that a pass which has overrun will go on for half as long again.
func (p *pass) remaining() time.Duration { return max(p.expected-p.ran, (p.ran-p.expected)/2) }

// partOf is what some of the pass's tokens take of a time.
func (p *pass) partOf(d time.Duration, tokens int) time.Duration {
	return time.Duration(float64(d) * float64(tokens) / float64(max(p.load.tokens, 1)))
}

// wanted reports whether any of the pass's clients is still there.
func (p *pass) wanted() bool {
	return slices.ContainsFunc(p.shares, func(s share) bool { return s.job.round.err == nil })
}

func (p *pass) start() {
	ctx, cancel := context.WithCancel(queueing.WithTurns(context.Background(), p))
	p.cancel = cancel
	go func() {
		defer cancel()
		outputs, err := p.model.Run(ctx, p.rows)
		if err == nil && len(outputs) != len(p.rows) {
			err = fmt.Errorf("the model gave %d outputs for %d rows", len(outputs), len(p.rows))
		}
		p.queue.change(func() { p.settle(outputs, err) })
	}()
}

// Over is asked by the device, between two executions.
func (p *pass) Over() bool {
	q := p.queue
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.tick()
	return p.wanted() && len(q.interrupted) < mostInterrupted && q.next().round.pass != p
}

// Await is called with the device free.
func (p *pass) Await() {
	q := p.queue
	q.change(func() { q.running, q.interrupted = nil, append(q.interrupted, p) })
	<-p.resume
}

// measure teaches the queue's speed what the pass took.
func (p *pass) measure(outputs []model.Output) {
	// The cache may have changed after the rows were built.
	rows, evicted := slices.Clone(p.rows), 0
	for i, row := range p.rows {
		if rows[i].PrefixCached = outputs[i].PrefixCached; row.PrefixCached && !rows[i].PrefixCached && !Continues(rows, i) {
			evicted += len(row.Prefix)
		}
	}
	speed, pieces := &p.queue.speed, piecesOf(rows)
	if p.load.cached > 0 {
		speed.evicted.add(float64(evicted), float64(p.load.cached), evictionHaste*p.ran)
	}
	speed.observe(p.model, loadOf(pieces), p.ran)
	speed.count(loadOf(pieces).tokens, p.ran)
}

// settle hands the pass's outcome to its jobs.
func (p *pass) settle(outputs []model.Output, err error) {
	q := p.queue
	q.running = nil
	if err == nil {
		p.measure(outputs)
		q.config.Watcher.Computed(p.model, len(p.shares), p.rows, outputs)
	}
	for _, s := range p.shares {
		r := s.job.round
		r.pass = nil
		r.inference += p.ran
		switch {
		case err == nil:
			r.outputs, outputs = append(r.outputs, outputs[:s.rows]...), outputs[s.rows:]
			r.pieces = r.pieces[s.pieces:]
			s.job.partFor(p.model).tokens -= r.inPass
		case len(p.shares) > 1:
			r.alone = true
		case r.err == nil:
			r.err = err
		}
		if r.err != nil || len(r.pieces) == 0 {
			s.job.endRound()
		}
	}
}
