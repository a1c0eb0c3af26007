package queue

import (
	"slices"
	"time"
)

const (
	// shorterBy is how many times shorter a job must be to overtake another.
	shorterBy = 4
	// timeSlice is the least that a long job gets each time that it comes through the line.
	timeSlice = time.Second
)

// backlog is the wait behind some jobs.
func backlog(jobs []*Job) (wait time.Duration) {
	for _, j := range jobs {
		wait += j.need()
	}
	return wait
}

// place finds where in the line a new job goes, and its wait there.
func (q *Queue) place(j *Job) (at int, wait time.Duration) {
	at = len(q.line)
	wait = backlog(q.line)
	for at > 0 && q.mayOvertake(j, q.line[at-1], wait) {
		at--
		wait -= q.line[at].need()
	}
	return at, wait
}

// mayOvertake lets j go before a much longer job that is left on time. That job would have ended after left.
func (q *Queue) mayOvertake(j, ahead *Job, left time.Duration) bool {
	cost := ahead.cost()
	if j.cost()*shorterBy > cost {
		return false
	}
	if ahead.long {
		cost = timeSlice
	}
	maxLatency := cost + maxWait(cost)
	if j.model != ahead.model {
		// A fast model must stay fast beside a slow one that has filled the queue.
		maxLatency += maxWait(maxLatency)
	} else if q.isOverloaded() && q.hasHadMore(j.size, ahead.size) {
		return false
	}
	return time.Since(ahead.entered)+left+j.cost() <= maxLatency
}

// arePeers reports whether two long jobs are within about four times in size. Such jobs run one after
// the other, which bounds the memory of the passes that are half done.
func arePeers(a, b *Job) bool { return a.size/4 == b.size/4 }

// rotate keeps one long job in the line, round robin among the sizes.
func (q *Queue) rotate() {
	at := slices.IndexFunc(q.line, func(j *Job) bool { return j.long })
	if at >= 0 {
		if q.line[at].need() > 0 {
			return
		}
		q.requeue(q.line[at])
	}
	if len(q.long) == 0 {
		return
	}
	next := q.long[0]
	next.entered = time.Now()
	next.sliceEnd = next.used() + max(timeSlice, backlog(q.line)/2)
	q.long = q.long[1:]
	q.line = append(q.line, next)
}

// requeue takes a long job out of the line. It and its peers go behind the other sizes.
func (q *Queue) requeue(j *Job) {
	var others []*Job
	peers := []*Job{j}
	for _, other := range q.long {
		if arePeers(other, j) {
			peers = append(peers, other)
		} else {
			others = append(others, other)
		}
	}
	q.line = without(q.line, j)
	q.long = append(others, peers...)
}

// demote makes the running job a long one, once it has proved too slow to end in
// time. Otherwise one wrong prediction would hold up the whole line.
func (q *Queue) demote() {
	if q.running == nil {
		return
	}
	j := q.running.jobs[0]
	if !j.long && j.priority != Background && j.cost() > clientTimeout {
		j.long = true
		q.requeue(j)
	}
}
