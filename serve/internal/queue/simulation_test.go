package queue

import (
	"testing"
	"time"

	"gavel/model"
)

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
			if used := time.Duration(got.answered) * w.device.timeOf(sizes[i]); used < span/25 {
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
		const span = mixedSpan
		sizes := [][]model.Row{rowsOf(2, 1, 48), rowsOf(3, 4, 70), rowsOf(4, 1, 620)}
		for _, rows := range sizes {
			w.warmUp(rows)
		}
		var all []*tally
		for i, clients := range []int{5, 2, 1} {
			all = append(all, w.persist(clients, sizes[i]))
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
		// A state is in the cache when it is sent again, but the other half of the requests soon push it out.
		w.device.cacheSize = 8
		random := w.newRandom()
		for _, states := range []int32{4, 16, 4} {
			next := func() []model.Row { return continuing(random.Int32N(states), 1, 300) }
			got := w.offerSteadily(next, 2/w.device.timeOf(rowsOf(0, 1, 100)).Seconds(), 30*time.Second)
			w.clients.Wait()
			t.Log(got)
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
		w.contention.Store(300)
		// What was admitted before, or before the change could be measured, cannot be on time.
		time.Sleep(clientTimeout)
		got := w.offerLoad(rows, 0.5, time.Minute)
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

func TestOneClientsFloodLeavesAnotherItsShare(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		rows := rowsOf(1, 1, w.tokensIn(200*time.Millisecond))
		flood := w.offerLoad(rows, 3, time.Minute)
		time.Sleep(10 * time.Second)
		other := &tally{}
		w.repeat(3, 45*time.Second, func() {
			w.sendWork(Work{Model: w.device, Client: "other", Rows: rows}, other)
			time.Sleep(100 * time.Millisecond)
		})
		w.clients.Wait()
		if other.refused*20 > other.answered || flood.refused == 0 {
			t.Errorf("the other client: %v; the flood: %v", other, flood)
		}
	})
}

// A trained head takes 3 ms, and its fallback a second.
func TestAFastModelStaysFastBesideASlowOneThatIsOverloaded(t *testing.T) {
	simulateAt(t, []time.Duration{2500 * time.Microsecond}, func(t *testing.T, w *world) {
		w.device.operation = 5 * time.Millisecond
		head := Work{Model: &simulated{}, Rows: rowsOf(1, 1, 3)}
		slow := w.offerLoad(rowsOf(2, 1, 355), 2, 30*time.Second)
		fast := &tally{}
		w.repeat(1, 30*time.Second, func() {
			w.sendWork(head, fast)
			time.Sleep(10 * time.Millisecond)
		})
		w.clients.Wait()
		if fast.refused > 0 || fast.longest > 15*time.Millisecond || slow.answered < 15 {
			t.Errorf("the fast one: %v; the slow one: %v", fast, slow)
		}
		expectFewLate(t, slow)
	})
}
