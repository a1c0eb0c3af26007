package queue

import (
	"math"
	"slices"
	"time"
)

const (
	// clientTimeout is how long Jev's SDKs wait for an attempt. It is also how long a refusal is remembered.
	clientTimeout = 10 * time.Second
	// shortWait is a delay that any job can bear.
	shortWait = 500 * time.Millisecond
	// usageMemory is the time over which the sizes' use of the device is compared.
	usageMemory = 30 * time.Second
	// maxLongJobs is how many long jobs of about one size may wait.
	maxLongJobs = 3
)

// flow is the jobs that have one fair share: a client's, for one model, of one size class.
type flow struct {
	client string
	model  Model
	size   int
}

// admission is what the queue remembers of its decisions.
type admission struct {
	lastRefusal time.Time
	usage       [sizeClasses]usage
	reserved    reservation
}

// usage is the device time that a size class has lately been given.
type usage struct {
	seconds float64
	updated time.Time
}

func (u usage) at(now time.Time) float64 {
	return u.seconds * math.Exp(-now.Sub(u.updated).Seconds()/usageMemory.Seconds())
}

// reservation keeps the line short for a job that was refused, so that it gets in when it
// is sent again. Otherwise smaller jobs would always take the capacity before it was enough.
type reservation struct {
	size    int
	maxWait time.Duration
	expires time.Time
}

// maxWait is half of the time that a job can spare. The other half is for wrong predictions.
func maxWait(cost time.Duration) time.Duration { return max((clientTimeout-cost)/2, shortWait) }

// admits decides on a job that would have such a wait.
func (q *Queue) admits(j *Job, wait time.Duration, deadline time.Time) (admitted bool) {
	switch {
	case j.priority == Always:
		return true
	case j.priority == Background:
		return backlog(q.line)+backlog(q.background) < timeSlice
	case q.config.Limit > 0:
		admitted = q.admitsByTokens(j)
	// On an idle device a job may always try, in case the prediction is wrong.
	case !deadline.IsZero() && len(q.line) > 0 && wait+j.cost() > time.Until(deadline):
	case j.long:
		admitted = q.longPeers(j) < maxLongJobs
	default:
		admitted = q.admitsByWait(j, wait)
	}
	if !admitted {
		q.admission.lastRefusal = j.entered
	}
	return admitted
}

// isOverloaded turns fair sharing on. Until then one flow may fill the queue with a burst.
func (q *Queue) isOverloaded() bool { return time.Since(q.admission.lastRefusal) < clientTimeout }

func (q *Queue) admitsByWait(j *Job, wait time.Duration) bool {
	a := &q.admission
	now := j.entered
	size := j.size
	allowed := maxWait(j.cost())
	if now.Before(a.reserved.expires) && q.hasHadMore(size, a.reserved.size) {
		allowed = min(allowed, max(a.reserved.maxWait-j.cost(), 0))
	} else if wait > allowed {
		a.reserved = reservation{size: size, maxWait: allowed, expires: now.Add(clientTimeout)}
	}
	if wait > allowed || q.isOverloaded() && !q.isWithinShare(j.flow) {
		return false
	}
	if a.reserved.size == size {
		a.reserved = reservation{}
	}
	a.usage[size] = usage{a.usage[size].at(now) + j.cost().Seconds(), now}
	return true
}

// hasHadMore reports whether one size class has lately had more of the device than another.
func (q *Queue) hasHadMore(size, other int) bool {
	now := time.Now()
	return q.admission.usage[size].at(now) > q.admission.usage[other].at(now)
}

// isWithinShare lets a flow hold only as much as is left free, so that others can still get in.
// This is the dynamic threshold of Choudhury and Hahne (1998).
func (q *Queue) isWithinShare(f flow) bool {
	var own time.Duration
	for _, j := range q.line {
		if j.flow == f {
			own += j.need()
		}
	}
	return own <= max(maxWait(0)-backlog(q.line), shortWait)
}

// admitsByTokens lets one job of over half the limit wait beside the others, so that one of any size can get in.
func (q *Queue) admitsByTokens(j *Job) bool {
	isLarge := func(j *Job) bool { return j.tokens > q.config.Limit/2 }
	jobs := slices.Concat(q.line, q.long)
	if isLarge(j) {
		return !slices.ContainsFunc(jobs, isLarge)
	}
	free := q.config.Limit
	own := 0
	for _, other := range slices.DeleteFunc(jobs, isLarge) {
		free -= other.tokens
		if other.flow == j.flow {
			own += other.tokens
		}
	}
	return j.tokens <= free && (own <= free || !q.isOverloaded())
}

func (q *Queue) longPeers(j *Job) (peers int) {
	for _, other := range slices.Concat(q.line, q.long) {
		if other.long && arePeers(other, j) {
			peers++
		}
	}
	return peers
}
