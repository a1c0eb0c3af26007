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
	// since is when the wait for the client began, and moved when it last moved a byte.
	since, moved time.Time
}

// Open starts an account that holds nothing. hangUp must make its wait for the client
// fail, and is called with the ledger locked.
func (l *Ledger) Open(hangUp func()) *Account { return &Account{ledger: l, hangUp: hangUp} }

// Slots are for the requests that hold much memory, since those also take long to prepare.
func (a *Account) Slots() *Slots { return a.ledger.slots }

// Hold sets what the account holds. It grows only while it leaves as much again
// free, so that large accounts leave room for smaller ones. If memory is short, it
// evicts slow clients.
func (a *Account) Hold(bytes int64) error {
	l := a.ledger
	l.mutex.Lock()
	defer l.mutex.Unlock()
	lacking := l.used - a.held + 2*bytes - l.budget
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

// evict frees bytes from slow clients, the largest first, or nothing if they hold too few.
func (l *Ledger) evict(bytes int64, asker *Account) bool {
	var slow []*Account
	var held int64
	now := time.Now()
	for a := range l.waiting {
		if a != asker && (now.Sub(a.moved) >= maxSilence || now.Sub(a.since) >= maxTransfer) {
			slow = append(slow, a)
			held += a.held
		}
	}
	if held < bytes {
		return false
	}
	slices.SortFunc(slow, func(a, b *Account) int {
		return cmp.Or(cmp.Compare(b.held, a.held), a.moved.Compare(b.moved))
	})
	for i := 0; bytes > 0; i++ {
		bytes -= slow[i].held
		slow[i].close()
		slow[i].hangUp()
	}
	return true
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
func (a *Account) AwaitClient() {
	l := a.ledger
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !a.closed {
		l.waiting[a] = struct{}{}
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
