package queue

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gavel/model"
)

// world is a queue, a noisy device and clients, in simulated time. A seed settles all that
// happens, provided that no two clients act at the same instant: Go orders those by chance.
type world struct {
	rig
	seed uint64
	// perToken is the device's speed on short rows. The device's mutex guards a change.
	perToken time.Duration
	clients  sync.WaitGroup
	// started counts the clients that wait for their answers.
	started uint64
}

var seeds = flag.Uint64("seeds", 2, "how many times to run each simulation")

// simulate runs a test on a slow and on a fast device, with some seeds, straight after a warm-up.
func simulate(t *testing.T, test func(*testing.T, *world)) {
	simulateAt(t, []time.Duration{5 * time.Millisecond, 500 * time.Microsecond}, test)
}

func simulateAt(t *testing.T, speeds []time.Duration, test func(*testing.T, *world)) {
	for _, perToken := range speeds {
		for seed := range *seeds {
			t.Run(fmt.Sprintf("%v a token, seed %d", perToken, seed), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					w, noise := &world{seed: seed, perToken: perToken}, rand.New(rand.NewPCG(seed, 0))
					w.rig = newRig(t, Config{}, &simulated{execution: 100 * time.Millisecond, duration: func(l load) time.Duration {
						return time.Duration(float64(w.alone(l)) * math.Exp(0.1*noise.NormFloat64()))
					}})
					w.measure(rowsOf(0, 1, 20))
					w.measure(rowsOf(0, 1, 90))
					test(t, w)
				})
			})
		}
	}
}

// alone has a fixed cost for each pass, and attention that is dearer than the queue assumes.
func (w *world) alone(l load) time.Duration {
	return w.perToken * time.Duration(10+l.tokens+l.squares/4096)
}

// tokensIn is how many short rows' tokens take such a time.
func (w *world) tokensIn(d time.Duration) int { return int(d / w.perToken) }

// tally is what became of some requests.
type tally struct {
	mutex                   sync.Mutex
	answered, refused, late int
}

func (c *tally) String() string {
	return fmt.Sprintf("%d answered, of which %d late, and %d refused", c.answered, c.late, c.refused)
}

func (w *world) send(rows []model.Row, into *tally) {
	got := w.run(w.t.Context(), rows)
	into.mutex.Lock()
	defer into.mutex.Unlock()
	switch {
	case errors.Is(got.err, ErrFull):
		into.refused++
	case got.err != nil:
		w.t.Error(got.err)
	default:
		if into.answered++; got.took > patience && got.inference <= patience {
			into.late++
		}
	}
}

// offer sends rows at random times, at a rate a second, whatever becomes of them.
func (w *world) offer(rows []model.Row, rate float64, d time.Duration) *tally {
	into, random := &tally{}, rand.New(rand.NewPCG(w.seed, uint64(len(rows)<<20+len(rows[0].Tokens))))
	w.clients.Go(func() {
		for start := time.Now(); time.Since(start) < d; {
			time.Sleep(time.Duration(random.ExpFloat64() / rate * float64(time.Second)))
			w.clients.Go(func() { w.send(rows, into) })
		}
	})
	return into
}

// offerLoad is offer at a multiple of what the device can compute.
func (w *world) offerLoad(rows []model.Row, multiple float64, d time.Duration) *tally {
	return w.offer(rows, multiple/w.alone(loadOf(piecesOf(rows))).Seconds(), d)
}

// persist starts clients that send rows, wait for the outcome, pause and send them again.
func (w *world) persist(clients int, rows []model.Row, pause, d time.Duration) *tally {
	into, start := &tally{}, time.Now()
	for range clients {
		w.started++
		random := rand.New(rand.NewPCG(w.seed, w.started))
		w.clients.Go(func() {
			for ; time.Since(start) < d; time.Sleep(pause) {
				time.Sleep(time.Duration(1 + random.Int64N(int64(time.Millisecond))))
				w.send(rows, into)
			}
		})
	}
	return into
}

// capacity is the most answers a second that waiting clients get in any of some samples.
func (w *world) capacity(rows []model.Row) (best float64) {
	for _, clients := range []int{1, 4, 8, 8} {
		got, start := w.persist(clients, rows, 0, 20*time.Second), time.Now()
		w.clients.Wait()
		best = max(best, float64(got.answered)/time.Since(start).Seconds())
	}
	return best
}

func expectFewLate(t *testing.T, all ...*tally) {
	t.Helper()
	var answered, late int
	for _, c := range all {
		answered, late = answered+c.answered, late+c.late
	}
	if late*100 >= answered {
		t.Errorf("1%% or more were late: %v", all)
	}
}

func TestTwiceCapacityKeepsNineTenthsOfTheBestSample(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		rows := rowsOf(1, 1, 100)
		best, start := w.capacity(rows), time.Now()
		got := w.offer(rows, 2*best, time.Minute)
		w.clients.Wait()
		if rate := float64(got.answered) / time.Since(start).Seconds(); rate < 0.9*best || got.refused == 0 {
			t.Errorf("%.1f answers a second, against %.1f at best: %v", rate, best, got)
		}
		expectFewLate(t, got)
	})
}

func TestEverySizeGetsAShareOfAnOverloadedDevice(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		const span = 4 * time.Minute
		sizes := [][]model.Row{
			rowsOf(1, 1, w.tokensIn(200*time.Millisecond)), rowsOf(2, 3, w.tokensIn(300*time.Millisecond)),
			continuing(3, 1, w.tokensIn(2*time.Second)), rowsOf(4, w.tokensIn(6*time.Second)/200, 200), rowsOf(5, w.tokensIn(20*time.Second)/400, 400),
		}
		var all []*tally
		for _, rows := range sizes {
			all = append(all, w.offerLoad(rows, 2.0/float64(len(sizes)), span))
		}
		w.clients.Wait()
		for i, got := range all {
			t.Log(got)
			// An even share would be a fifth.
			if used := time.Duration(got.answered) * w.alone(loadOf(piecesOf(sizes[i]))); used < span/25 {
				t.Errorf("size %d had the device for %v: %v", i, used, got)
			}
		}
		expectFewLate(t, all...)
	})
}

func TestAFloodOfSmallRequestsLeavesRoomForOrdinaryOnes(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		flood, ordinary := w.offerLoad(rowsOf(1, 1, w.tokensIn(50*time.Millisecond)), 3, 75*time.Second), &tally{}
		time.Sleep(10 * time.Second)
		for range 64 {
			w.clients.Go(func() { w.send(rowsOf(2, 1, w.tokensIn(300*time.Millisecond)), ordinary) })
			time.Sleep(time.Second)
		}
		if w.clients.Wait(); ordinary.answered < 60 || flood.refused == 0 {
			t.Errorf("the ordinary requests: %v; the flood: %v", ordinary, flood)
		}
		expectFewLate(t, flood, ordinary)
	})
}

// The soak's mixture, on a device that answers little more than one short request a second.
func TestClientsThatRetryShareASlowDeviceWithAFlood(t *testing.T) {
	simulateAt(t, []time.Duration{11 * time.Millisecond, 13 * time.Millisecond}, func(t *testing.T, w *world) {
		const span = 70 * time.Second
		sizes := [][]model.Row{rowsOf(2, 1, 48), rowsOf(3, 4, 70), rowsOf(4, 1, 620)}
		for _, rows := range sizes {
			w.measure(rows)
		}
		var all []*tally
		for i, clients := range []int{5, 2, 1} {
			all = append(all, w.persist(clients, sizes[i], time.Second, span))
		}
		flood := w.offer(rowsOf(1, 1, 20), 5, span)
		w.clients.Wait()
		t.Log(all, flood)
		for i, least := range []int{15, 3, 3} {
			if all[i].answered < least || flood.answered < 30 {
				t.Errorf("size %d: %v; the flood: %v", i, all[i], flood)
			}
		}
	})
}

func TestStatesThatLeaveTheCacheWhileTheyWaitDoNotMakeRequestsLate(t *testing.T) {
	simulateAt(t, []time.Duration{500 * time.Microsecond}, func(t *testing.T, w *world) {
		rows := continuing(1, 1, 300)
		for _, evicts := range []bool{false, true, false} {
			rows[0].PrefixCached = !evicts
			capacity := 1 / w.alone(loadOf(piecesOf(rows))).Seconds()
			rows[0].PrefixCached, w.device.evicts = true, evicts
			got := w.offer(rows, 2*capacity, 30*time.Second)
			if w.clients.Wait(); float64(got.answered) < 30*capacity {
				t.Errorf("with room for %.1f a second: %v", capacity, got)
			}
			expectFewLate(t, got)
		}
	})
}

func TestAColdQueueAdmitsOnlyWhatItCanAnswerInTime(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		got := &tally{}
		for range 1000 {
			w.clients.Go(func() { w.send(rowsOf(1, 1, 100), got) })
			time.Sleep(time.Nanosecond)
		}
		if w.clients.Wait(); got.late > 0 || got.answered*100 < w.tokensIn(2*time.Second) {
			t.Error(got)
		}
	})
}

func TestTheQueueFollowsADeviceThatSlowsDown(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		rows := rowsOf(1, 1, w.tokensIn(200*time.Millisecond))
		w.offerLoad(rows, 2, 30*time.Second)
		time.Sleep(20 * time.Second)
		w.device.mutex.Lock()
		w.perToken *= 4
		w.device.mutex.Unlock()
		// What was admitted before, or before the change could be measured, cannot be on time.
		time.Sleep(patience)
		got := w.offerLoad(rows, 2, time.Minute)
		w.clients.Wait()
		expectFewLate(t, got)
	})
}

func TestAShortRequestWaitsForUnderAQuarterOfALongOne(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		for _, d := range []time.Duration{2 * time.Second, 6 * time.Second, 30 * time.Second} {
			for _, after := range []time.Duration{0, d / 7, d / 2} {
				long := w.start(t.Context(), continuing(1, 1, w.tokensIn(d)))
				time.Sleep(after)
				short := w.run(t.Context(), rowsOf(2, 1, 20))
				if got := <-long; got.err != nil || short.err != nil || short.took-short.inference >= got.inference/4 {
					t.Errorf("a short request ended with %+v beside %+v", short, got)
				}
			}
		}
	})
}
