package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"time"
)

const drainTime = 25 * time.Second

// longest sends short requests beside the longest that is allowed, and then stops the
// server with that in progress and with clients that neither send nor read.
func (s *soak) longest(ctx context.Context) error {
	long, err := s.longestCall(ctx)
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	s.obstruct(running, &clients)
	ended := make(chan exchange, 1)
	start := time.Now()
	clients.Go(func() { ended <- s.server.send(running, long) })

	var longestWait time.Duration
	for i := 0; i == 0 || time.Since(start) < s.seconds(40) && len(ended) == 0; i++ {
		sleep(ctx, s.seconds(0.5))
		x := s.server.send(ctx, newCall(200+i, 30, 1))
		got, err := x.reply()
		if err != nil {
			return err
		}
		longestWait = max(longestWait, x.took-time.Duration(got.Timing.Inference*float64(time.Millisecond)))
	}
	peak, err := s.server.peak()
	if err != nil {
		return err
	}
	fmt.Printf("       with the longest request begun, memory peaked at %d MiB\n", peak>>20)

	signalled := time.Now()
	if err := s.server.process.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-s.server.ended:
		took := time.Since(signalled)
		s.hold(took <= drainTime && s.server.outcome == nil,
			"SIGTERM ended the server in %.1f s, with the error %v", took.Seconds(), s.server.outcome)
	case <-time.After(2 * drainTime):
		s.hold(false, "the server outlived SIGTERM by %v", 2*drainTime)
		s.server.kill()
	}

	// The stop may have cut the long request short, which only makes the target harder.
	x := <-ended
	if x.err == nil && x.status != http.StatusOK && x.status != http.StatusServiceUnavailable {
		return fmt.Errorf("the longest request got %d %s", x.status, x.body)
	}
	ran := x.took
	if x.err != nil {
		ran = signalled.Sub(start)
	}
	s.hold(longestWait < ran/4,
		"short requests waited at most %.2f s beside the longest, which ran for %.0f s to the status %d",
		longestWait.Seconds(), ran.Seconds(), x.status)
	return nil
}

// longestCall repeats one word, once it knows how many tokens that takes.
func (s *soak) longestCall(ctx context.Context) (call, error) {
	repeating := func(words, count int) call {
		return callOf(`"`+strings.Repeat(" the", words)+`"`, questions(0, count))
	}
	var tokens [2]int
	for i := range tokens {
		got, err := s.server.alone(ctx, repeating(10*(i+1), 1))
		if err != nil {
			return call{}, err
		}
		tokens[i] = got.Usage.StateTokens
	}
	return repeating(s.longestState*10/max(tokens[1]-tokens[0], 1), s.longestQuestions), nil
}
