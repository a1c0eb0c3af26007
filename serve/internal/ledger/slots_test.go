package ledger

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyThePatientWaitLongForASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := newSlots()
		for range cap(slots.taken) {
			expect(t, slots.Acquire(t.Context(), false), nil)
		}
		time.AfterFunc(maxSlotWait/2, slots.Release)
		expect(t, slots.Acquire(t.Context(), false), nil)

		start := time.Now()
		expect(t, slots.Acquire(t.Context(), false), ErrBusy)
		if waited := time.Since(start); waited != maxSlotWait {
			t.Errorf("it waited %v", waited)
		}

		time.AfterFunc(shedTime/2, slots.Release)
		expect(t, slots.Acquire(t.Context(), true), nil)
		time.AfterFunc(time.Hour, slots.Release)
		expect(t, slots.Acquire(t.Context(), true), nil)
	})
}

func TestOnlyTheStartOfABurstIsPrepared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const burst, gap, preparing = 300, 201 * time.Microsecond, 15 * time.Millisecond
		slots := &Slots{taken: make(chan struct{}, 1)}
		var prepared, waited atomic.Int64
		for range burst {
			go func() {
				start := time.Now()
				err := slots.Acquire(t.Context(), false)
				if time.Since(start) > 0 {
					waited.Add(1)
				}
				if err == nil {
					prepared.Add(1)
					time.AfterFunc(preparing, slots.Release)
				}
			}()
			time.Sleep(gap)
		}
		if prepared.Load() != 1 || waited.Load() > int64(maxSlotWait/gap)+1 {
			t.Errorf("%d were prepared, and %d waited", prepared.Load(), waited.Load())
		}
		time.Sleep(shedTime)
		expect(t, slots.Acquire(t.Context(), false), nil)
	})
}
