package main

import (
	"context"
	"strings"
	"sync"
	"time"
)

// mixture has ordinary clients of each size beside a flood of small requests and the hostile clients.
func (s *soak) mixture(ctx context.Context) error {
	before, err := s.server.memory("VmRSS")
	if err != nil {
		return err
	}
	if _, err := s.server.peak(); err != nil {
		return err
	}
	largeBody := newCall(100, 30, 1)
	largeBody.body += strings.Repeat(" ", 1<<20)
	sizes := []struct {
		name    string
		call    call
		clients int
	}{
		{"short", newCall(101, 30, 1), 4},
		{"in a body of 1 MiB", largeBody, 1},
		{"with 4 questions", newCall(102, 60, 4), 2},
		{"of 600 words", newCall(103, 600, 1), 1},
	}
	probes := make([]probe, len(sizes))
	for i, size := range sizes {
		probes[i], err = s.newProbe(ctx, size.call)
		if err != nil {
			return err
		}
		probes[i].noCache = true // Or Kev's would all be short.
	}
	peak, err := s.server.peak()
	if err != nil {
		return err
	}

	running, stop := context.WithTimeout(ctx, s.seconds(70))
	defer stop()
	var clients sync.WaitGroup
	var ordinary []*tally
	for i, size := range sizes {
		got := &tally{name: "ordinary, " + size.name, alone: probes[i].took}
		ordinary = append(ordinary, got)
		for range size.clients {
			clients.Go(func() {
				for ; running.Err() == nil; sleep(running, time.Second) {
					s.check(ctx, probes[i], got)
				}
			})
		}
	}
	flood := &tally{name: "a flood of small requests"}
	clients.Go(func() {
		openLoop(running, 4*s.capacity, func(i int) {
			x := s.server.send(ctx, newCall(1000+i, 5, 1))
			_, err := x.reply()
			flood.record(x, err)
		})
	})
	hostile := s.misbehave(running, &clients)
	s.obstruct(running, &clients)
	clients.Wait()

	s.holdTallies(append(append(hostile, flood), ordinary...)...)
	for _, got := range ordinary {
		answered := len(got.answered)
		s.hold(answered >= 3, "%s: %d of %d attempts were answered", got.name, answered, answered+len(got.refused))
	}
	return s.holdMemory("with hostile clients", max(0, peak-before))
}
