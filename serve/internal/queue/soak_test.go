package queue

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"gavel/model"
)

// These tests are the loads and the targets of scripts/checks/soak, in simulated time.

// soak is a world whose model makes rows as one of the families does.
type soak struct {
	*world
	// isKev says that a state is a prefix, which the state cache may hold.
	isKev bool
	// questionTokens varies with the seed, since it decides which requests are in one flow.
	questionTokens int
}

// simulateSoak runs at the speeds of two cores of Zen 5 and of Zen 3, and at two thirds of Zen 3's.
func simulateSoak(t *testing.T, test func(*testing.T, soak)) {
	const us = time.Microsecond
	for name, speeds := range map[string][]time.Duration{
		"laya": {800 * us, 2300 * us, 3500 * us},
		"kev":  {1400 * us, 3700 * us, 5600 * us},
	} {
		t.Run(name, func(t *testing.T) {
			simulateAt(t, speeds, func(t *testing.T, w *world) {
				random := w.newRandom()
				w.device.cacheSize = 15 + random.IntN(20)
				test(t, soak{w, name == "kev", 15 + random.IntN(25)})
			})
		})
	}
}

// request has a token for each word, and its state is known by id.
func (s soak) request(id int32, words, questions int) []model.Row {
	if s.isKev {
		return withPrefix(words, rowsOf(id, questions, s.questionTokens))
	}
	return rowsOf(id, questions, words+s.questionTokens)
}

func uncached(rows []model.Row) []model.Row {
	for i := range rows {
		rows[i].NoCache = true
	}
	return rows
}

// probes returns short requests that go round more states than the cache holds.
func (s soak) probes() func() []model.Row {
	var sent atomic.Int32
	return func() []model.Row { return s.request(sent.Add(1)%40, 30, 1) }
}

// capacity is the most answers a second that 1, 4 or 16 waiting clients get.
func (s soak) capacity(next func() []model.Row) (best float64) {
	for _, clients := range []int{1, 4, 16} {
		got := &tally{}
		start := time.Now()
		s.repeat(clients, 10*time.Second, func() {
			if !s.send(next(), got) {
				time.Sleep(100 * time.Millisecond)
			}
		})
		s.clients.Wait()
		best = max(best, float64(got.answered)/time.Since(start).Seconds())
	}
	return best
}

func TestSoakAtTwiceCapacity(t *testing.T) {
	simulateSoak(t, func(t *testing.T, s soak) {
		// The best of three noisy samples is no fair measure of the queue, so the device is steady.
		s.device.slowdown = nil
		next := s.probes()
		best := s.capacity(next)
		start := time.Now()
		got := s.offerSteadily(next, 2*best, 35*time.Second)
		s.clients.Wait()
		share := float64(got.answered) / time.Since(start).Seconds() / best
		t.Logf("%.0f%% of the best sample: %v", 100*share, got)
		if share < 0.97 || got.refused == 0 {
			t.Error("it should keep all but a little, and refuse the rest")
		}

		s.device.slowdown = s.slowdown
		noisy := s.offerSteadily(next, 2*best, 35*time.Second)
		s.clients.Wait()
		t.Log("with noise:", noisy)
		expectFewLate(t, got)
		expectFewLate(t, noisy)
	})
}

func TestSoakBesideHostileClients(t *testing.T) {
	simulateSoak(t, func(t *testing.T, s soak) {
		const span = mixedSpan
		capacity := 1 / s.device.timeOf(s.request(0, 30, 1)).Seconds()
		ordinary := []*tally{
			s.persist(4, uncached(s.request(101, 30, 1))),
			s.persist(1, uncached(s.request(100, 30, 1))),
			s.persist(2, uncached(s.request(102, 60, 4))),
			s.persist(1, uncached(s.request(103, 600, 1))),
		}
		id := int32(1000)
		flood := s.offerSteadily(func() []model.Row { id++; return s.request(id, 5, 1) }, 4*capacity, span)

		var batch [][]model.Row
		for state := range int32(1000) {
			batch = append(batch, s.request(state, 30, 1))
		}
		s.hangUp(8, slices.Concat(batch...), 11*time.Second, span)
		// The other hostile requests never reach the queue, but they take cores from the device.
		random := s.newRandom()
		s.repeat(1, span, func() {
			s.contention.Store(150)
			time.Sleep(scale(2*time.Second, random.Float64()))
			s.contention.Store(20)
			time.Sleep(scale(8*time.Second, random.Float64()))
		})
		s.clients.Wait()

		t.Log(ordinary, flood)
		for size, got := range ordinary {
			if got.answered < 3 {
				t.Errorf("size %d was starved", size)
			}
		}
		expectFewLate(t, append(ordinary, flood)...)
	})
}

func TestSoakBesideTheLongestRequest(t *testing.T) {
	simulateSoak(t, func(t *testing.T, s soak) {
		rows := s.request(1, 8140, 16)
		if s.isKev {
			rows = s.request(1, 65500, 1)
		}
		ctx, stop := context.WithCancel(t.Context())
		long := s.start(ctx, rows)
		for start := time.Now(); time.Since(start) < 40*time.Second; {
			time.Sleep(500 * time.Millisecond)
			got := s.run(t.Context(), s.request(2, 30, 1))
			if got.err != nil || got.took-got.inference > 2*s.device.operation {
				t.Errorf("a short request ended with %+v", got)
			}
		}
		stop()
		<-long
	})
}
