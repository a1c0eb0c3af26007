package queue

import (
	"slices"
	"time"
)

const (
	// patience is how long Jev's SDKs wait for an attempt.
	patience = 10 * time.Second
	// mostPlanned is the largest cost that is planned for, so that every timely job may wait a little.
	mostPlanned = 9 * time.Second
	// horizon is the wait that the queue plans for. The rest of patience is for wrong predictions.
	horizon = 7 * time.Second
	// A long job gets sliceTime each time that it comes through the line, or half of
	// its wait there if that is more.
	sliceTime = time.Second
	// shorterBy is how many times shorter a job must be to pass another.
	shorterBy = 4
)

// planned is the cost that a timely job's wait must allow for.
func (f forecast) planned() time.Duration { return min(f.likely, mostPlanned) }

// slack is how long a job may wait because others passed it: it gives away half
// of the time that it can spare.
func slack(cost time.Duration) time.Duration { return (patience - cost) / 2 }

// backlog is the wait at the back of the line.
func (q *Queue) backlog() (wait time.Duration) {
	for _, j := range q.line {
		wait += j.need()
	}
	return wait
}

// place finds where in the line a new job goes, and its wait there. It passes
// much longer jobs, for as long as that leaves each of them on time.
func (q *Queue) place(cost time.Duration) (at int, wait time.Duration) {
	for at, wait = len(q.line), q.backlog(); at > 0; at-- {
		ahead := q.line[at-1]
		its := ahead.cost()
		allowed := its.likely + slack(its.planned())
		if ahead.long {
			allowed = sliceTime + slack(sliceTime)
		}
		if cost*shorterBy > its.likely || q.now.Sub(ahead.entered)+wait+cost > allowed {
			break
		}
		wait -= ahead.need()
	}
	return at, wait
}

// isLongPeer reports whether two long jobs are of one size, and so run one after the
// other. That bounds the memory of the passes that are half done.
func isLongPeer(a, b *Job) bool { return a.flow.size/2 == b.flow.size/2 }

// rotate keeps one long job in the line. When its slice is used up, the one that
// has waited longest for another joins at the back.
func (q *Queue) rotate() {
	if len(q.long) == 0 {
		return
	}
	if at := slices.IndexFunc(q.line, func(j *Job) bool { return j.long }); at >= 0 {
		if q.line[at].slice > 0 {
			return
		}
		q.line = slices.Delete(q.line, at, at+1)
	}
	var next *Job
	for i, j := range q.long {
		isFirstOfItsSize := !slices.ContainsFunc(q.long[:i], func(earlier *Job) bool { return isLongPeer(earlier, j) })
		if isFirstOfItsSize && (next == nil || j.entered.Before(next.entered)) {
			next = j
		}
	}
	next.entered, next.slice = q.now, max(sliceTime, q.backlog()/2)
	// A last sliver is not worth another wait in the line.
	if left := next.cost().likely - next.used; left < next.slice*3/2 {
		next.slice = next.slice * 3 / 2
	}
	q.line = append(q.line, next)
}

// demote takes a running job for a long one, once it has proved too slow to end in
// time. Otherwise one wrong prediction would hold up the whole line.
func (q *Queue) demote(p *pass) {
	j := p.shares[0].job
	if len(p.shares) > 1 || j.long || j.cost().least <= patience {
		return
	}
	if p.ran > p.expected {
		// Its client may leave before the pass can be measured, and send the same again.
		q.speed.observe(p.model, p.load, p.ran+p.remaining())
	}
	j.long, j.slice = true, 0
	q.line, q.long = without(q.line, j), append(q.long, j)
}
