package ledger

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// maxSlotWait is short, because the request may yet be refused, and refusals must be quick.
	maxSlotWait = 20 * time.Millisecond
	// maxWaitersPerSlot is more requests than a slot can prepare in that time.
	maxWaitersPerSlot = 16
)

// ErrBusy refuses a request that found no slot in time.
var ErrBusy = errors.New("the server is preparing as many large requests as it can")

// Slots is a semaphore with a slot for every second core.
type Slots struct {
	taken   chan struct{}
	waiters atomic.Int64
}

func newSlots() *Slots {
	return &Slots{taken: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

// Acquire takes a slot. Unless the caller is patient, it soon gives up with [ErrBusy].
func (s *Slots) Acquire(ctx context.Context, patient bool) error {
	var timeout <-chan time.Time
	if !patient {
		defer s.waiters.Add(-1)
		if s.waiters.Add(1) > int64(cap(s.taken))*maxWaitersPerSlot {
			return ErrBusy
		}
		timeout = time.After(maxSlotWait)
	}
	select {
	case s.taken <- struct{}{}:
		return nil
	case <-timeout:
		return ErrBusy
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release frees a slot.
func (s *Slots) Release() { <-s.taken }
