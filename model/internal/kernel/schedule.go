package kernel

import (
	"slices"
	"time"
)

// Schedule is how a pass would run on cores that never wait for memory or for each other.
type Schedule struct {
	// Work is the time on one core. CriticalPath is that on all, if each takes the next
	// task when it is free, and what lies between the operations runs on one.
	Work, CriticalPath time.Duration
	// Barriers counts the operations, after each of which all cores wait for the last.
	Barriers int
}

// Simulate splits a pass for so many cores, and times its tasks one after another.
// No other pass may run meanwhile.
func (c *Cores) Simulate(cores int, pass func()) (s Schedule) {
	var overlapped time.Duration
	c.splitFor = cores
	c.simulated = func(count int, do func(*worker, int)) {
		busy := make([]time.Duration, cores)
		for task := range count {
			start := time.Now()
			do(&c.workers[0], task)
			took := time.Since(start)
			busy[slices.Index(busy, slices.Min(busy))] += took
			overlapped += took
		}
		overlapped -= slices.Max(busy)
		s.Barriers++
	}
	defer func() { c.splitFor, c.simulated = len(c.workers), nil }()
	start := time.Now()
	pass()
	s.Work = time.Since(start)
	s.CriticalPath = s.Work - overlapped
	return s
}

// parts is into how many parts, from least to most, to cut each of some tasks, so that
// few cores stand idle at the end. A cut costs a little, so it takes the first that will do.
func (c *Cores) parts(tasks, least, most int) int {
	const enoughUse = 0.93
	best, bestUse := least, 0.0
	for parts := least; parts <= most && bestUse < enoughUse; parts++ {
		use := float64(tasks*parts) / float64(roundUp(tasks*parts, c.splitFor))
		if use > bestUse {
			best, bestUse = parts, use
		}
	}
	return best
}

func divideUp(n, by int) int { return (n + by - 1) / by }
