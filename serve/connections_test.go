package serve

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener whose connections are in memory, so that time can be simulated.
type pipes struct {
	accepted chan net.Conn
	closed   chan struct{}
	once     sync.Once
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case c := <-p.accepted:
		return c, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

// servePiped returns a way to connect and send text, and one to stop the server, which says how long that took.
func servePiped(t *testing.T, s *Server) (connect func(text string) net.Conn, stop func() time.Duration) {
	listener, served := &pipes{accepted: make(chan net.Conn), closed: make(chan struct{})}, make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { served <- s.Serve(ctx, listener) }()
	connect = func(text string) net.Conn {
		client, server := net.Pipe()
		t.Cleanup(func() { client.Close() })
		listener.accepted <- server
		go func() { _, _ = io.WriteString(client, text) }() // The server may hang up.
		synctest.Wait()
		return client
	}
	return connect, func() time.Duration {
		start := time.Now()
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
		took := time.Since(start)
		if time.Sleep(time.Minute); s.memory.Used() != 0 {
			t.Errorf("%d bytes were never given back", s.memory.Used())
		}
		return took
	}
}

func upload(length int, text string) string {
	return fmt.Sprintf("POST /v1/systemone HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", length, text)
}

func expectOn(t *testing.T, c net.Conn, status int, part string) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil {
		t.Error(err)
		return
	}
	defer response.Body.Close()
	if got, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(got), part) {
		t.Errorf("got %s %s, want %d with %s", response.Status, got, status, part)
	}
}

func TestStalledUploadsAndIdleConnectionsShutNobodyOut(t *testing.T) {
	const limit, budget = 256 << 10, 4 << 20
	whole := padded(limit)
	for name, stalled := range map[string]string{
		"nothing": "", "half the headers": upload(limit, "")[:30], "the headers": upload(limit, ""), "most of the body": upload(limit, whole[:limit-1]),
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(t, Config{Limits: Limits{BodyBytes: limit, RequestMemory: budget}}, &fake{name: "m"})
			connect, stop := servePiped(t, s)
			defer stop()
			for range 130 {
				if connect(stalled); s.memory.Used() > budget {
					t.Fatalf("clients that sent %s hold %d bytes", name, s.memory.Used())
				}
			}
			time.Sleep(time.Second)
			expectOn(t, connect(upload(limit, whole)), 200, "answers")
		})
	}
}

func TestNoClientHoldsUpAStop(t *testing.T) {
	const drain = 25 * time.Second
	page := "GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n"
	for name, c := range map[string]struct {
		text   string
		then   func(*testing.T, net.Conn)
		within time.Duration
	}{
		"never reads":       {text: strings.Repeat(page, 1000), within: 4 * time.Second},
		"never ends a body": {text: upload(99, "{"), within: 4 * time.Second},
		"sends nothing":     {within: 4 * time.Second},
		"sends a byte a second": {upload(99, "{"), func(_ *testing.T, c net.Conn) {
			for err := error(nil); err == nil; _, err = io.WriteString(c, " ") {
				time.Sleep(time.Second)
			}
		}, drain},
		"asked for 5 s of work": {upload(len(work("1x5000")), work("1x5000")), func(t *testing.T, c net.Conn) {
			expectOn(t, c, 200, "answers")
		}, 6 * time.Second},
		"asked for 99 s of work": {upload(len(work("1x99000")), work("1x99000")), func(t *testing.T, c net.Conn) {
			expectOn(t, c, 503, "server_stopping")
		}, drain},
	} {
		synctest.Test(t, func(t *testing.T) {
			connect, stop := servePiped(t, newServer(t, Config{}, &simulated{}))
			if client := connect(c.text); c.then != nil {
				go c.then(t, client)
			}
			if took := stop(); took >= c.within {
				t.Errorf("with a client that %s, stopping took %v", name, took)
			}
		})
	}
}

func TestAKeptConnectionIsNotClosedToMakeRoomForARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const budget = 16 << 20
		s := newServer(t, Config{Limits: Limits{RequestMemory: budget}}, &fake{name: "m"})
		connect, stop := servePiped(t, s)
		defer stop()
		for _, bytes := range []int64{budget / 2, budget / 8} { // requests in the queue
			busy := s.memory.Open(nil)
			defer busy.Close()
			if err := busy.Hold(bytes); err != nil {
				t.Fatal(err)
			}
		}
		small := upload(len(body()), body())
		var kept []net.Conn
		for range 75 {
			c := connect(small)
			expectOn(t, c, 200, "answers")
			kept = append(kept, c)
		}
		time.Sleep(17 * time.Second)

		large := padded(400 << 10)
		expectOn(t, connect(upload(len(large), large)), 529, "memory for requests")
		for _, c := range kept {
			go func() { _, _ = io.WriteString(c, small) }()
			expectOn(t, c, 200, "answers")
		}
	})
}
