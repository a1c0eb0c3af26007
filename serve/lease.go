package serve

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"gavel/serve/internal/ledger"
	"gavel/serve/internal/queue"
)

// A request reserves memory for each of these as soon as it is known, and before it is
// allocated. Only the tokenizer's is given back before the request ends.
const (
	// A connection has two goroutines and their buffers.
	perConnection = 48 << 10
	// Headers, text and replies are each held in a few forms at once.
	perTextByte = 3
	// JSON becomes a tree, and then a request.
	perJSONByte  = 2
	perJSONEntry = 256
	// Each state has a coroutine.
	perState = 16 << 10
	// A row is a question in one order of its options, with its plan and its output.
	perRow   = 2 << 10
	perToken = 32
	// Merging one long word is the tokenizer's worst case.
	perTokenizedByte = 40
)

// largeRequest is the memory above which a request takes long to prepare: to decompress,
// parse, tokenize and plan. It then needs one of the ledger's slots.
const largeRequest = 2 << 20

// lease is what one request holds of the server, off the device. It is for one goroutine at a time.
type lease struct {
	account *ledger.Account
	// borrowed says that the account is a connection's, and outlives the request.
	borrowed bool
	// client is the caller's name, or else the address that the request came from.
	client   string
	priority queue.Priority
	// A patient request waits for a slot however long that takes.
	patient bool

	reserved int64
	hasSlot  bool
}

// lease is for work that has no connection.
func (s *Server) lease() *lease {
	return &lease{account: s.memory.Open(nil), patient: true}
}

// leaseFor draws on the account of the request's connection. In another program's
// server, the request has an account of its own.
func (s *Server) leaseFor(c echo.Context) *lease {
	request := c.Request()
	// Whoever fixes the queue's size would rather wait than be refused.
	l := &lease{patient: s.config.Limits.QueueTokens > 0}
	l.client, _, _ = net.SplitHostPort(request.RemoteAddr)
	if own, ok := request.Context().Value(connectionKey{}).(*connection); ok {
		followConnection(own, http.StateActive) // net/http never says so of a pipelined request.
		l.account = own.account
		l.borrowed = true
		l.reserved = own.bytes()
		return l
	}
	control := http.NewResponseController(c.Response())
	l.account = s.memory.Open(func() {
		// A server whose writers have no deadlines must rely on its own timeouts.
		_ = control.SetReadDeadline(time.Now())
		_ = control.SetWriteDeadline(time.Now())
	})
	l.reserved = perConnection
	l.account.AwaitClient()
	return l
}

// reserve adds memory until the request ends.
func (l *lease) reserve(bytes int) error {
	l.reserved += int64(bytes)
	return memoryRefusal(l.account.Hold(l.reserved))
}

// Write is given the body as it arrives, and notes that the client is not stalled.
func (l *lease) Write(p []byte) (int, error) {
	l.account.Moved()
	return len(p), nil
}

// prepare allows a step that keeps some memory, and needs scratch memory until the next step.
func (l *lease) prepare(ctx context.Context, kept, scratch int) error {
	l.reserved += int64(kept)
	total := l.reserved + int64(scratch)
	if total > largeRequest && !l.hasSlot {
		if err := l.account.Slots().Acquire(ctx, l.patient); err != nil {
			return memoryRefusal(err)
		}
		l.hasSlot = true
	}
	return memoryRefusal(l.account.Hold(total))
}

// prepared frees the request's slot, if it has one.
func (l *lease) prepared() {
	if l.hasSlot {
		l.account.Slots().Release()
		l.hasSlot = false
	}
}

// awaitClient comes before a reply, which a slow client may lose if memory is short.
func (l *lease) awaitClient() {
	l.prepared()
	l.account.AwaitClient()
}

// end leaves a connection's memory to be freed once net/http has sent the last of the reply.
func (l *lease) end() {
	l.awaitClient()
	if !l.borrowed {
		l.account.Close()
	}
}

func memoryRefusal(err error) error {
	switch {
	case errors.Is(err, ledger.ErrFull), errors.Is(err, ledger.ErrBusy):
		return overloaded(err.Error())
	case errors.Is(err, ledger.ErrTooLarge):
		return plainRefusal(http.StatusRequestEntityTooLarge, "body_too_large",
			"the request needs more than half of the server's memory for requests; "+
				"split it, or raise --max-request-memory")
	case errors.Is(err, ledger.ErrEvicted):
		return plainRefusal(http.StatusRequestTimeout, "slow_body",
			"the body arrived too slowly for a busy server; send it again")
	}
	return err
}
