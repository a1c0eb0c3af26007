package serve

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync/atomic"

	"gavel/serve/internal/ledger"
)

// countingListener gives each connection an account, and hangs up on one for which there is no room.
type countingListener struct {
	net.Listener
	memory *ledger.Ledger
}

func (l countingListener) Accept() (net.Conn, error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		// Close waits for a read in progress, which the ledger must not.
		c := &connection{Conn: socket, account: l.memory.Open(func() { go socket.Close() })}
		if c.account.Hold(perConnection) == nil {
			return c, nil
		}
		c.Close()
	}
}

// connection waits for its client, except while a request of its own is being answered.
type connection struct {
	net.Conn
	account *ledger.Account
	// net/http also reads from a second goroutine, to notice a client that leaves.
	inHeaders   atomic.Bool
	headerBytes atomic.Int64
}

type connectionKey struct{}

func withConnection(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, c)
}

func followConnection(socket net.Conn, state http.ConnState) {
	c := socket.(*connection)
	switch state {
	case http.StateNew, http.StateIdle:
		c.inHeaders.Store(true)
		c.headerBytes.Store(0)
		_ = c.account.Hold(perConnection) // It does not grow.
		c.account.AwaitRequest()
	case http.StateActive:
		c.inHeaders.Store(false)
		c.account.AwaitClient()
	}
}

func (c *connection) bytes() int64 { return perConnection + perTextByte*c.headerBytes.Load() }

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && c.inHeaders.Load() {
		if c.headerBytes.Add(int64(n)) == int64(n) {
			c.account.AwaitRequest() // The time between two requests does not make a client slow.
		}
		c.account.Moved()
		if err := c.account.Hold(c.bytes()); err != nil {
			return 0, &net.OpError{Op: "read", Err: err} // net/http then hangs up without a reply.
		}
	}
	return n, err
}

// Write goes in parts, to tell a client that reads from one that does not.
func (c *connection) Write(p []byte) (written int, err error) {
	for part := range slices.Chunk(p, 64<<10) {
		n, err := c.Conn.Write(part)
		written += n
		if err != nil {
			return written, err
		}
		c.account.Moved()
	}
	return written, nil
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *connection) CloseWrite() error {
	if socket, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return socket.CloseWrite()
	}
	return nil
}

func (c *connection) Close() error {
	c.account.Close()
	return c.Conn.Close()
}
