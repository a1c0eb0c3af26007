package ledger

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestFewWaitForASlotAndOnlyThePatientWaitLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := newSlots()
		for range cap(slots.taken) {
			expect(t, slots.Acquire(t.Context(), false), nil)
		}
		const extra = 5
		waiters := cap(slots.taken) * maxWaitersPerSlot
		start := time.Now()
		waits := make(chan time.Duration)
		for range waiters + extra {
			go func() {
				expect(t, slots.Acquire(t.Context(), false), ErrBusy)
				waits <- time.Since(start)
			}()
		}
		got := map[time.Duration]int{}
		for range waiters + extra {
			got[<-waits]++
		}
		if got[0] != extra || got[maxSlotWait] != waiters || slots.waiters.Load() != 0 {
			t.Errorf("the waits were %v, and %d still wait", got, slots.waiters.Load())
		}

		time.AfterFunc(time.Hour, slots.Release)
		expect(t, slots.Acquire(t.Context(), true), nil)
	})
}
