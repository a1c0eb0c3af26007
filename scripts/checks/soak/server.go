package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// server is a gavel process of our own.
type server struct {
	address string
	client  *http.Client
	process *exec.Cmd
	// ended is closed once it has exited, with outcome.
	ended   chan struct{}
	outcome error
	// modelsLoaded counts the models that it has announced, and reloaded gets the end of a reload.
	modelsLoaded atomic.Int64
	reloaded     chan struct{}
}

func newClient() *http.Client {
	return &http.Client{Timeout: 2 * time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
}

func startServer(ctx context.Context, o options, model string) (*server, error) {
	// The last flag wins, so nothing moves the server off loopback.
	fixed := []string{"--addr=127.0.0.1:0", "--api-key=", "--log-format=text"}
	args := slices.Concat([]string{"serve", model}, o.serveFlags, fixed)
	s := &server{
		process:  exec.Command(o.binary, args...),
		client:   newClient(),
		ended:    make(chan struct{}),
		reloaded: make(chan struct{}, 1),
	}
	log, err := s.process.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, fmt.Errorf("%w; run make build, or name the binary with -gavel", err)
	}
	ready := make(chan string, 1)
	go func() {
		defer close(s.ended)
		s.readLog(log, ready)
		s.outcome = s.process.Wait()
	}()
	select {
	case s.address = <-ready:
		return s, nil
	case <-s.ended:
	case <-ctx.Done():
	}
	s.kill()
	return nil, errors.Join(errors.New("the server did not become ready"), s.outcome)
}

// readLog follows what the server says of itself, and passes on all but its routine records.
func (s *server) readLog(log io.Reader, ready chan<- string) {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		line := lines.Text()
		url, isReady := strings.CutPrefix(line, "Ready: POST http://")
		switch {
		case isReady:
			ready <- strings.TrimSuffix(url, "/v1/systemone")
		case strings.HasPrefix(line, "Serving "):
			s.modelsLoaded.Add(1)
			fmt.Fprintln(os.Stderr, "server:", line)
		case strings.Contains(line, `msg="reload ended"`):
			s.reloaded <- struct{}{}
		case !strings.Contains(line, " level=INFO "):
			fmt.Fprintln(os.Stderr, "server:", line)
		}
	}
}

func (s *server) kill() {
	s.client.CloseIdleConnections()
	_ = s.process.Process.Kill() // It may have gone already.
	<-s.ended
}

// call is a request to a route that answers.
type call struct {
	batch, noCache bool
	body, encoding string
}

// exchange is what came of a call.
type exchange struct {
	status int
	header http.Header
	body   []byte
	// took is all of it, and silence the time from the request's last byte to the reply's first.
	took, silence time.Duration
	err           error
}

func (s *server) send(ctx context.Context, c call) (x exchange) {
	url := "http://" + s.address + "/v1/systemone"
	if c.batch {
		url += "/batch"
	}
	var wrote, heard atomic.Int64
	start := time.Now()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteRequest:         func(httptrace.WroteRequestInfo) { wrote.Store(int64(time.Since(start))) },
		GotFirstResponseByte: func() { heard.Store(int64(time.Since(start))) },
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(c.body))
	if err != nil {
		return exchange{err: err}
	}
	if c.encoding != "" {
		request.Header.Set("Content-Encoding", c.encoding)
	}
	if c.noCache {
		request.Header.Set("Cache-Control", "no-cache")
	}
	response, err := s.client.Do(request)
	if err != nil {
		return exchange{err: err}
	}
	defer response.Body.Close()
	x.status = response.StatusCode
	x.header = response.Header
	x.body, x.err = io.ReadAll(response.Body)
	x.took = time.Since(start)
	if wrote.Load() > 0 {
		x.silence = max(0, time.Duration(heard.Load()-wrote.Load()))
	}
	return x
}

// stall sends text on a connection of its own, and then neither sends nor reads until ctx ends.
func (s *server) stall(ctx context.Context, text []byte) {
	var dialer net.Dialer
	connection, err := dialer.DialContext(ctx, "tcp", s.address)
	if err == nil {
		context.AfterFunc(ctx, func() { connection.Close() })
		_, _ = connection.Write(text) // The server may hang up.
	}
	<-ctx.Done()
}
