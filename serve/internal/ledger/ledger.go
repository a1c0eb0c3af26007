// Package ledger shares a budget of memory among connections and requests, and
// keeps the preparation of large requests to a part of the cores.
package ledger

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"
)

var (
	// ErrFull refuses memory that others hold now.
	ErrFull = errors.New("the server's memory for requests is in use")
	// ErrTooLarge refuses more than one account can ever have.
	ErrTooLarge = errors.New("the request needs too much memory")
	// ErrEvicted says that the account lost its memory, because its client was too slow.
	ErrEvicted = errors.New("the client was too slow, and its memory was needed")
)

// A client is slow once it has moved no byte for maxSilence, or has taken maxTransfer
// over one body or reply. That matters only when memory runs short.
const (
	maxSilence  = 250 * time.Millisecond
	maxTransfer = 2 * time.Second
)

// Ledger is safe for concurrent use.
type Ledger struct {
	slots  *Slots
	budget int64

	mutex sync.Mutex
	used  int64
	// waiting has the accounts that wait for their clients.
	waiting map[*Account]struct{}
}

// New returns a ledger with nothing in use.
func New(budget int64) *Ledger {
	return &Ledger{slots: newSlots(), budget: budget, waiting: map[*Account]struct{}{}}
}

// Used is the bytes that all accounts hold.
func (l *Ledger) Used() int64 {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.used
}

// Account is the memory of one client.
type Account struct {
	ledger *Ledger
	hangUp func()
	held   int64
	closed bool
	// idle says that the wait is for a request's headers.
	idle bool
	// since is when the wait for the client began, and moved when it last moved a byte.
	since, moved time.Time
}

// Open starts an account that holds nothing. hangUp must make its wait for the client
// fail, and is called with the ledger locked.
func (l *Ledger) Open(hangUp func()) *Account { return &Account{ledger: l, hangUp: hangUp} }

// Slots are for the requests that hold much memory, since those also take long to prepare.
func (a *Account) Slots() *Slots { return a.ledger.slots }

// Hold sets what the account holds. It grows only while it leaves as much again free, up
// to a quarter of the budget, so that large accounts leave room for smaller ones. If memory
// is short, it evicts slow clients.
func (a *Account) Hold(bytes int64) error {
	l := a.ledger
	l.mutex.Lock()
	defer l.mutex.Unlock()
	lacking := l.used - a.held + bytes + min(bytes, l.budget/4) - l.budget
	switch {
	case a.closed:
		return ErrEvicted
	case bytes > l.budget/2:
		return ErrTooLarge
	case bytes > a.held && lacking > 0 && !l.evict(lacking, a):
		return ErrFull
	}
	l.used += bytes - a.held
	a.held = bytes
	return nil
}

// evict frees bytes from slow clients, or nothing if they hold too few.
func (l *Ledger) evict(bytes int64, asker *Account) bool {
	slow := l.evictable(asker)
	for i, a := range slow {
		bytes -= a.held
		if bytes <= 0 {
			for _, victim := range slow[:i+1] {
				victim.close()
				victim.hangUp()
			}
			return true
		}
	}
	return false
}

// evictable lists the slow clients, the largest first. Idle connections keep a quarter of the
// budget: a request may be on its way on any of them, and would be lost without a reply.
func (l *Ledger) evictable(asker *Account) (slow []*Account) {
	idleExcess := -l.budget / 4
	now := time.Now()
	for a := range l.waiting {
		if a.idle {
			idleExcess += a.held
		}
		if a != asker && (now.Sub(a.moved) >= maxSilence || now.Sub(a.since) >= maxTransfer) {
			slow = append(slow, a)
		}
	}
	slices.SortFunc(slow, func(a, b *Account) int {
		return cmp.Or(cmp.Compare(b.held, a.held), a.moved.Compare(b.moved))
	})
	var chosen []*Account
	for _, a := range slow {
		if !a.idle {
			chosen = append(chosen, a)
		} else if idleExcess > 0 {
			chosen = append(chosen, a)
			idleExcess -= a.held
		}
	}
	return chosen
}

// EvictSilent evicts every client that has moved no byte for so long.
func (l *Ledger) EvictSilent(d time.Duration) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for a := range l.waiting {
		if time.Since(a.moved) >= d {
			a.close()
			a.hangUp()
		}
	}
}

// AwaitClient says that what happens next is up to the client, which may be evicted if it is slow.
func (a *Account) AwaitClient() { a.await(false) }

// AwaitRequest is AwaitClient for a connection that has no request yet.
func (a *Account) AwaitRequest() { a.await(true) }

func (a *Account) await(idle bool) {
	l := a.ledger
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !a.closed {
		l.waiting[a] = struct{}{}
		a.idle = idle
		a.since = time.Now()
		a.moved = a.since
	}
}

// Moved notes that the client has sent or read some bytes.
func (a *Account) Moved() {
	a.ledger.mutex.Lock()
	defer a.ledger.mutex.Unlock()
	a.moved = time.Now()
}

// Pin ends the wait for the client, so that the account can no longer be evicted.
// It returns [ErrEvicted] if that came too late.
func (a *Account) Pin() error {
	a.ledger.mutex.Lock()
	defer a.ledger.mutex.Unlock()
	if a.closed {
		return ErrEvicted
	}
	delete(a.ledger.waiting, a)
	return nil
}

// Close gives all back. A second call does nothing.
func (a *Account) Close() {
	a.ledger.mutex.Lock()
	defer a.ledger.mutex.Unlock()
	a.close()
}

func (a *Account) close() {
	delete(a.ledger.waiting, a)
	a.ledger.used -= a.held
	a.held = 0
	a.closed = true
}
