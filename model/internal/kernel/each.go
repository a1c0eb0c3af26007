package kernel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// linger is how long a helper waits for more work. A layer is some twenty calls
// of each, most of them shorter than waking a thread takes.
const linger = 200 * time.Microsecond

type job struct {
	do             func(worker, task int)
	threads, count int64

	joined, taken, finished atomic.Int64
	done                    chan struct{}
}

var (
	latest  atomic.Pointer[job]
	helpers atomic.Int64
)

// each runs tasks 0 to count−1 on up to threads goroutines, which are told apart
// by worker. The caller is one of them, and needs no other: a helper that is late,
// or busy with another caller's job, just takes fewer tasks.
func each(threads, count int, do func(worker, task int)) {
	j := &job{do: do, threads: int64(min(threads, count)), count: int64(count), done: make(chan struct{})}
	if j.threads > 1 {
		latest.Store(j)
		defer latest.CompareAndSwap(j, nil)
		for helpers.Load() < j.threads-1 {
			helpers.Add(1)
			go help()
		}
	}
	j.work(0)
	if !soon(func() bool { return j.finished.Load() == j.count }) {
		<-j.done
	}
}

func (j *job) work(worker int) {
	for task := j.taken.Add(1) - 1; task < j.count; task = j.taken.Add(1) - 1 {
		j.do(worker, int(task))
		if j.finished.Add(1) == j.count {
			close(j.done)
		}
	}
}

func help() {
	defer helpers.Add(-1)
	var j, last *job
	for soon(func() bool { j = latest.Load(); return j != nil && j != last }) {
		if worker := j.joined.Add(1); worker < j.threads {
			j.work(int(worker))
		}
		last = j
	}
}

// soon polls for up to linger, letting other goroutines have the thread meanwhile.
func soon(ready func() bool) bool {
	for start := time.Now(); time.Since(start) < linger; runtime.Gosched() {
		for range 1000 {
			if ready() {
				return true
			}
		}
	}
	return false
}

// eachSpan is each for a range of items, handed out in spans of about 32 kB.
func eachSpan(threads, items, valuesPerItem int, do func(first, end int)) {
	span := max(8192/valuesPerItem, 1)
	each(threads, (items+span-1)/span, func(_, task int) { do(task*span, min((task+1)*span, items)) })
}
