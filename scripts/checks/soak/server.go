package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience bounds each wait for the server once it is ready.
const patience = 2 * time.Minute

// server is a gavel process of our own.
type server struct {
	url     string
	client  *http.Client
	process *exec.Cmd
	logged  chan struct{}
}

func startServer(ctx context.Context, o options) (*server, error) {
	// The last flag wins, so nothing moves the server off loopback.
	args := slices.Concat([]string{"serve", o.model}, o.serveFlags, []string{"--addr=127.0.0.1:0", "--api-key=", "--log-format=text"})
	s := &server{
		process: exec.Command(o.binary, args...), logged: make(chan struct{}),
		client: &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: o.clients}},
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
		defer close(s.logged)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if url, found := strings.CutPrefix(lines.Text(), "Ready: POST "); found {
				ready <- strings.TrimSuffix(url, "/v1/systemone")
			} else if !strings.Contains(lines.Text(), " level=INFO ") {
				fmt.Fprintln(os.Stderr, "server:", lines.Text())
			}
		}
	}()
	select {
	case s.url = <-ready:
		return s, nil
	case <-s.logged:
	case <-ctx.Done():
	}
	return nil, errors.Join(errors.New("the server did not become ready"), s.stop())
}

// stop wants the server to drain and exit with status 0.
func (s *server) stop() error {
	s.client.CloseIdleConnections()
	_ = s.process.Process.Signal(syscall.SIGTERM) // If it has gone already, Wait says why.
	defer time.AfterFunc(patience, func() { _ = s.process.Process.Kill() }).Stop()
	<-s.logged
	if err := s.process.Wait(); err != nil {
		return fmt.Errorf("the server ended with %w", err)
	}
	return nil
}

// call posts body, or gets path if body is empty.
func (s *server) call(ctx context.Context, path, body string) (status int, header http.Header, reply []byte, err error) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, nil, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, response.Header, reply, err
}

// vitals are what must stay flat.
type vitals struct{ residentMB, goroutines, queued float64 }

func (s *server) vitals(ctx context.Context) (vitals, error) {
	_, _, page, err := s.call(ctx, "/metrics", "")
	if err != nil {
		return vitals{}, err
	}
	value := func(name string) float64 {
		for line := range strings.Lines(string(page)) {
			if fields := strings.Fields(line); len(fields) == 2 && strings.HasPrefix(line, name) {
				x, parseErr := strconv.ParseFloat(fields[1], 64)
				err = errors.Join(err, parseErr)
				return x
			}
		}
		err = errors.Join(err, fmt.Errorf("/metrics lacks %s", name))
		return 0
	}
	v := vitals{value("process_resident_memory_bytes") / 1e6, value("go_goroutines"), value("gavel_queue_requests")}
	return v, err
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
