package kernel

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// spinTime is how long a helper polls for more work before it sleeps. Most steps of
// a layer are shorter than waking a thread takes.
const spinTime = 200 * time.Microsecond

// timeSlice is how long a thread computes before other goroutines get a turn. Go would
// allow it 10 ms at a time, and a burst of requests would wait for many of those.
const timeSlice = 500 * time.Microsecond

// Cores runs kernels of one Set on a standing pool of threads, a call at a time.
// The caller is one of the threads.
type Cores struct {
	Set
	workers []worker
	past    []gathered
	masks   []attentionMask
	// splitFor is the number of cores for which work is cut. simulated, if set, stands in for them.
	splitFor  int
	simulated func(count int, do func(w *worker, task int))

	start sync.Once
	job   atomic.Pointer[job]
	wake  chan struct{}
}

// worker is one thread's memory.
type worker struct {
	number                                 int
	sums, gates, row, transformed, widened []float32
	offsets                                []int16
	own                                    gathered
	queries, scores                        []float32
	yielded                                time.Time
}

type job struct {
	do    func(w *worker, task int)
	count int64

	shares   []share
	finished atomic.Int64
	done     chan struct{}
	// cause is what the first task to panic did so with.
	cause atomic.Pointer[any]
}

// share is the run of tasks with which one worker starts. Neighbouring tasks touch
// neighbouring memory, so a worker can fetch ahead for the next.
type share struct {
	next atomic.Int64
	end  int64
	_    [cacheLine - 16]byte
}

// NewCores takes a Set that is supported.
func NewCores(set Set, threads int) *Cores {
	return &Cores{Set: set, workers: make([]worker, threads), splitFor: threads, wake: make(chan struct{})}
}

// Threads is the number for which work is cut.
func (c *Cores) Threads() int { return c.splitFor }

// Close ends the threads.
func (c *Cores) Close() { close(c.wake) }

// each runs tasks 0 to count−1. A helper that is late just takes fewer. If a task
// panics, each does too, once no thread is left on the tasks' memory.
func (c *Cores) each(count int, do func(w *worker, task int)) {
	if c.simulated != nil {
		c.simulated(count, do)
		return
	}
	c.start.Do(func() {
		for i := 1; i < len(c.workers); i++ {
			c.workers[i].number = i
			go c.help(&c.workers[i])
		}
	})
	j := &job{do: do, count: int64(count), shares: make([]share, min(len(c.workers), count)), done: make(chan struct{})}
	for i := range j.shares {
		j.shares[i].next.Store(int64(i * count / len(j.shares)))
		j.shares[i].end = int64((i + 1) * count / len(j.shares))
	}
	c.job.Store(j)
	defer c.job.Store(nil)
	for range len(j.shares) - 1 {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
	j.work(&c.workers[0])
	if !soon(func() bool { return j.finished.Load() == j.count }) {
		<-j.done
	}
	if cause := j.cause.Load(); cause != nil {
		panic(*cause)
	}
}

// work does a worker's own share, and then what is left of the others.
func (j *job) work(w *worker) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	for i := range j.shares {
		s := &j.shares[(w.number+i)%len(j.shares)]
		for s.next.Load() < s.end {
			if task := s.next.Add(1) - 1; task < s.end {
				j.run(w, int(task))
				j.finish(w)
			}
		}
	}
}

func (j *job) run(w *worker, task int) {
	defer func() {
		if cause := recover(); cause != nil {
			j.cause.CompareAndSwap(nil, new(cause))
		}
	}()
	j.do(w, task)
}

func (j *job) finish(w *worker) {
	if j.finished.Add(1) == j.count {
		close(j.done)
	} else if time.Since(w.yielded) > timeSlice {
		runtime.Gosched()
		w.yielded = time.Now()
	}
}

func (c *Cores) help(w *worker) {
	for open := true; open; _, open = <-c.wake {
		var j, last *job
		for soon(func() bool { j = c.job.Load(); return j != nil && j != last }) {
			j.work(w)
			last = j
		}
	}
}

// soon polls for up to spinTime, letting other goroutines have the thread meanwhile.
func soon(ready func() bool) bool {
	for start := time.Now(); time.Since(start) < spinTime; runtime.Gosched() {
		for range 1000 {
			if ready() {
				return true
			}
		}
	}
	return false
}

// eachRow is each for rows of a width, handed out in spans of up to 32 kB.
func (c *Cores) eachRow(rows, width int, do func(w *worker, row int)) {
	span := max(min(8192/width, rows/c.splitFor), 1024/width, 1)
	c.each(divideUp(rows, span), func(w *worker, task int) {
		for row := task * span; row < min((task+1)*span, rows); row++ {
			do(w, row)
		}
	})
}
