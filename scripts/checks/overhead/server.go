package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// server is a gavel process that serves the head.
type server struct {
	url     string
	process *exec.Cmd
	ended   chan struct{}
	// startUpSeconds is the CPU time that it took to load.
	startUpSeconds float64
}

const cpuMetric = "process_cpu_seconds_total"

var listening = regexp.MustCompile(`Listening on (\S+)\n`)

// startServer sends the server's log to a file in dir, since reading it would take from the same cores.
func startServer(dir string, flags ...string) (*server, error) {
	stderr, err := os.CreateTemp(dir, "stderr")
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	args := append([]string{"serve", *head, "--addr=127.0.0.1:0", "--api-key=", "--log-format=text"}, flags...)
	s := &server{process: exec.Command(*binary, args...), ended: make(chan struct{})}
	s.process.Stderr = stderr
	if err := s.process.Start(); err != nil {
		return nil, fmt.Errorf("%w; run make build, or name the binary with -gavel", err)
	}
	go func() {
		_ = s.process.Wait() // Its log says why it ended.
		close(s.ended)
	}()
	for {
		logged, _ := os.ReadFile(stderr.Name())
		match := listening.FindSubmatch(logged)
		if match != nil {
			s.url = string(match[1])
			s.startUpSeconds = s.metric(cpuMetric)
			return s, nil
		}
		select {
		case <-s.ended:
			logged, _ = os.ReadFile(stderr.Name())
			return nil, fmt.Errorf("the server ended:\n%s", logged)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (s *server) stop() {
	_ = s.process.Process.Kill() // It may have gone already.
	<-s.ended
}

func (s *server) cpuMilliseconds() float64 { return 1000 * (s.metric(cpuMetric) - s.startUpSeconds) }

// metric returns NaN for a series that it cannot read.
func (s *server) metric(series string) float64 {
	response, err := client.Get(s.url + "/metrics")
	if err != nil {
		return math.NaN()
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	_, rest, _ := strings.Cut(string(page), "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return value
}
