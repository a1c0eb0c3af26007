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
	maxSlotWait = 10 * time.Millisecond
	// shedTime is how long no large request is prepared once one has found no slot. The rest
	// of a burst is then refused at once, and the cores are free to send those refusals.
	shedTime = 100 * time.Millisecond
)

// ErrBusy refuses a request that found no slot in time.
var ErrBusy = errors.New("the server is preparing as many large requests as it can")

// Slots is a semaphore with a slot for every second core.
type Slots struct {
	taken     chan struct{}
	shedUntil atomic.Pointer[time.Time]
}

func newSlots() *Slots {
	return &Slots{taken: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

// Acquire takes a slot. Unless the caller is patient, it soon gives up with [ErrBusy].
func (s *Slots) Acquire(ctx context.Context, patient bool) error {
	var timeout <-chan time.Time
	if !patient {
		if s.isShedding() {
			return ErrBusy
		}
		timeout = time.After(maxSlotWait)
	}
	select {
	case s.taken <- struct{}{}:
	case <-timeout:
		s.shedUntil.Store(new(time.Now().Add(shedTime)))
		return ErrBusy
	case <-ctx.Done():
		return ctx.Err()
	}
	if !patient && s.isShedding() { // It began during the wait.
		s.Release()
		return ErrBusy
	}
	return nil
}

func (s *Slots) isShedding() bool {
	until := s.shedUntil.Load()
	return until != nil && time.Now().Before(*until)
}

// Release frees a slot.
func (s *Slots) Release() { <-s.taken }
