package queue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gavel/model"
	"gavel/model/queueing"
)

// maxPreempted bounds the passes that are half done.
const maxPreempted = 16

// pass is one call of a model's Run, with rows from one job or from several.
type pass struct {
	queue  *Queue
	jobs   []*Job
	rows   []model.Row
	tokens int

	// ran is its time on the device before resumed, which is when it last got the device.
	ran     time.Duration
	resumed time.Time

	cancel context.CancelFunc
	wake   chan struct{}
}

// newPass takes the lead's next sequence, whatever its size. It fills the token budget
// with more of the lead's, and then from the same model's jobs that follow in the line.
func (q *Queue) newPass(lead *Job) *pass {
	p := &pass{queue: q, wake: make(chan struct{}, 1)}
	isWhole := p.take(lead, max(q.config.PassTokens, lead.round.waiting[0].tokens))
	if !isWhole || !q.canShare(lead) {
		return p
	}
	line := q.line
	if lead.priority == Background {
		line = q.background
	}
	budget := min(q.config.PassTokens, lead.speed.tokensIn(shortWait)) // Those who join delay the lead.
	for _, j := range line[slices.Index(line, lead)+1:] {
		if j.model != lead.model || j.round == nil || j.round.pass != nil {
			continue
		}
		if !q.canShare(j) || !p.take(j, budget) {
			break // The jobs behind it must not get ahead of it.
		}
	}
	return p
}

// canShare reports whether a job's next rows may be in a pass with another job's.
func (q *Queue) canShare(j *Job) bool {
	return !j.long && !j.round.alone && (q.config.Packs || len(j.round.waiting[0].rows[0].Prefix) == 0)
}

// take adds j's next sequences while the pass is within budget, and reports whether all fitted.
func (p *pass) take(j *Job, budget int) bool {
	r := j.round
	r.taken, r.takenTokens = 0, 0
	for _, next := range r.waiting {
		if p.tokens+next.tokens > budget {
			break
		}
		p.rows = append(p.rows, next.rows...)
		p.tokens += next.tokens
		r.taken++
		r.takenTokens += next.tokens
	}
	if r.taken > 0 {
		r.pass = p
		p.jobs = append(p.jobs, j)
	}
	return r.taken == len(r.waiting)
}

// elapsed leaves out the time for which the pass was preempted.
func (p *pass) elapsed() time.Duration {
	if p.queue.running != p {
		return p.ran
	}
	return p.ran + time.Since(p.resumed)
}

// wanted reports whether any of the pass's clients is still there.
func (p *pass) wanted() bool {
	return slices.ContainsFunc(p.jobs, func(j *Job) bool { return j.round.err == nil })
}

func (p *pass) start() {
	ctx, cancel := context.WithCancel(queueing.WithScheduler(context.Background(), p))
	p.cancel = cancel
	p.resumed = time.Now()
	go func() {
		defer cancel()
		outputs, err := p.jobs[0].model.Run(ctx, p.rows)
		if err == nil && len(outputs) != len(p.rows) {
			err = fmt.Errorf("the model gave %d outputs for %d rows", len(outputs), len(p.rows))
		}
		p.finish(outputs, err)
	}()
}

// ShouldYield is asked by the device, between two operations.
func (p *pass) ShouldYield() bool {
	q := p.queue
	q.lock()
	defer q.unlock()
	next := q.next()
	return next != nil && next.round.pass != p && p.wanted() && len(q.preempted) < maxPreempted
}

// Yield is called with the device free, and returns when the pass has it again.
func (p *pass) Yield() {
	q := p.queue
	q.lock()
	p.leaveDevice()
	q.preempted = append(q.preempted, p)
	q.unlock()
	<-p.wake
}

func (p *pass) leaveDevice() {
	p.ran = p.elapsed()
	p.queue.running = nil
}

func (p *pass) resume() {
	p.resumed = time.Now()
	p.wake <- struct{}{}
}

// finish hands the pass's outcome to its jobs.
func (p *pass) finish(outputs []model.Output, err error) {
	q := p.queue
	q.lock()
	defer q.unlock()
	p.leaveDevice()
	if err == nil {
		p.measureSpeed(outputs)
		q.config.Computed(p.jobs[0].model, len(p.jobs), p.rows, outputs)
	}
	for _, j := range p.jobs {
		r := j.round
		j.spent = j.used()
		r.pass = nil
		r.inference += p.ran
		switch {
		case err == nil:
			for _, s := range r.waiting[:r.taken] {
				r.outputs = append(r.outputs, outputs[:len(s.rows)]...)
				outputs = outputs[len(s.rows):]
			}
			r.waiting = r.waiting[r.taken:]
			j.tokens -= r.takenTokens
		case len(p.jobs) > 1:
			r.alone = true
		case r.err == nil:
			r.err = err
		}
		if r.err != nil || len(r.waiting) == 0 {
			j.endRound()
		}
	}
}

// measureSpeed counts no prefix that was expected in the state cache. If it was evicted while it
// waited, the model seems so much slower, which is how predictions come to allow for evictions.
func (p *pass) measureSpeed(outputs []model.Output) {
	rows := slices.Clone(p.rows)
	for i := range rows {
		rows[i].PrefixCached = rows[i].PrefixCached || outputs[i].PrefixCached
	}
	tokens, length := measure(sequencesOf(rows))
	p.queue.recent = p.jobs[0].speed
	p.queue.recent.observe(tokens, length, p.ran)
}
