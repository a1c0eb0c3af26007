package queue

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gavel/model"
)

var seeds = flag.Uint64("seeds", 2, "how many times to run each simulation")

// world is a queue, a noisy device and clients, in simulated time. A seed settles all that
// happens, provided that no two clients act at the same instant: Go orders those by chance.
type world struct {
	rig
	seed uint64
	// perToken is the device's speed on short rows.
	perToken time.Duration
	// contention is the percentage by which other work on the machine slows the device.
	contention atomic.Int64
	clients    sync.WaitGroup
	// streams counts the sources of random numbers.
	streams atomic.Uint64
}

// simulate runs a test on a slow and on a fast device, with some seeds, straight after a warm-up.
func simulate(t *testing.T, test func(*testing.T, *world)) {
	simulateAt(t, []time.Duration{5 * time.Millisecond, 500 * time.Microsecond}, test)
}

func simulateAt(t *testing.T, speeds []time.Duration, test func(*testing.T, *world)) {
	for _, perToken := range speeds {
		for seed := range *seeds {
			t.Run(fmt.Sprintf("%v a token, seed %d", perToken, seed), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					w := &world{seed: seed, perToken: perToken}
					device := &simulated{operation: 50 * time.Millisecond, duration: w.duration, slowdown: w.slowdown}
					w.rig = newRig(t, Config{}, device)
					w.warmUp(rowsOf(0, 1, 20))
					w.warmUp(rowsOf(0, 1, 90))
					test(t, w)
				})
			})
		}
	}
}

// duration has a fixed cost for each pass, and attention that costs more than the queue assumes.
func (w *world) duration(tokens, length int) time.Duration {
	return w.perToken * time.Duration(10+tokens+tokens*length/4096)
}

// slowdown is noise that lasts for two seconds at a time, so that it does not average out over a line.
func (w *world) slowdown() float64 {
	noise := rand.New(rand.NewPCG(w.seed, uint64(time.Now().Unix()/2)<<20))
	return math.Exp(0.1*noise.NormFloat64()) * (1 + float64(w.contention.Load())/100)
}

func (w *world) newRandom() *rand.Rand { return rand.New(rand.NewPCG(w.seed, w.streams.Add(1))) }

// jitter keeps two clients from acting at the same instant.
func jitter(random *rand.Rand) { time.Sleep(time.Duration(1 + random.Int64N(int64(time.Millisecond)))) }

// tokensIn is how many short rows' tokens take such a time.
func (w *world) tokensIn(d time.Duration) int { return int(d / w.perToken) }

// tally is what became of some requests.
type tally struct {
	mutex                   sync.Mutex
	answered, refused, late int
	// longest is the time of the slowest answer.
	longest time.Duration
}

func (c *tally) String() string {
	return fmt.Sprintf("%d answered (%d late, the longest in %.2f s) and %d refused",
		c.answered, c.late, c.longest.Seconds(), c.refused)
}

func (w *world) send(rows []model.Row, into *tally) (answered bool) {
	return w.sendWork(Work{Model: w.device, Rows: w.device.lookUp(rows)}, into)
}

func (w *world) sendWork(work Work, into *tally) (answered bool) {
	got := w.runWork(w.t.Context(), work, len(work.Rows))
	into.mutex.Lock()
	defer into.mutex.Unlock()
	switch {
	case errors.Is(got.err, ErrFull):
		into.refused++
	case got.err != nil:
		w.t.Error(got.err)
	default:
		into.answered++
		into.longest = max(into.longest, got.took)
		if got.took > clientTimeout && w.device.timeOf(work.Rows) <= clientTimeout {
			into.late++
		}
	}
	return got.err == nil
}

// offer sends rows at random times, at a rate a second, whatever becomes of them.
func (w *world) offer(rows []model.Row, rate float64, d time.Duration) *tally {
	into := &tally{}
	random := w.newRandom()
	w.clients.Go(func() {
		for start := time.Now(); time.Since(start) < d; {
			time.Sleep(scale(time.Second, random.ExpFloat64()/rate))
			w.clients.Go(func() { w.send(rows, into) })
		}
	})
	return into
}

// offerLoad is offer at a multiple of what the device can compute.
func (w *world) offerLoad(rows []model.Row, multiple float64, d time.Duration) *tally {
	return w.offer(rows, multiple/w.device.timeOf(rows).Seconds(), d)
}

// offerSteadily sends requests at even intervals, whatever becomes of them.
func (w *world) offerSteadily(next func() []model.Row, rate float64, d time.Duration) *tally {
	into := &tally{}
	random := w.newRandom()
	w.clients.Go(func() {
		jitter(random)
		for start := time.Now(); time.Since(start) < d; time.Sleep(scale(time.Second, 1/rate)) {
			rows := next()
			w.clients.Go(func() { w.send(rows, into) })
		}
	})
	return into
}

// repeat starts clients that do something again and again until d has passed.
func (w *world) repeat(clients int, d time.Duration, do func()) {
	start := time.Now()
	for range clients {
		random := w.newRandom()
		w.clients.Go(func() {
			for time.Since(start) < d {
				jitter(random)
				do()
			}
		})
	}
}

// mixedSpan is how long clients of several sizes share the device, as in the soak.
const mixedSpan = 70 * time.Second

// persist starts clients that send rows, wait for the outcome, pause for a second and send them again.
func (w *world) persist(clients int, rows []model.Row) *tally {
	into := &tally{}
	w.repeat(clients, mixedSpan, func() {
		w.send(rows, into)
		time.Sleep(time.Second)
	})
	return into
}

// hangUp starts clients that send rows, one at a time, once in each period, and leave at its end.
func (w *world) hangUp(clients int, rows []model.Row, period, d time.Duration) {
	w.repeat(clients, d, func() {
		ctx, leave := context.WithTimeout(w.t.Context(), period)
		defer leave()
		w.runWork(ctx, Work{Model: w.device, Rows: rows}, 1)
		<-ctx.Done()
	})
}

func expectFewLate(t *testing.T, all ...*tally) {
	t.Helper()
	var answered, late int
	for _, c := range all {
		answered += c.answered
		late += c.late
	}
	if late*100 >= answered {
		t.Errorf("1%% or more were late: %v", all)
	}
}
