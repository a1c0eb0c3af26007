package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// overloadProbes is more states than Kev's cache holds at full size, so that it keeps turning over.
const overloadProbes = 40

// overload samples the capacity with clients that wait for their answers, and
// then sends at twice the best sample's rate, whatever becomes of the requests.
func (s *soak) overload(ctx context.Context) error {
	next, err := s.shortProbes(ctx)
	if err != nil {
		return err
	}
	s.resting, err = s.server.memory("VmRSS")
	if err != nil {
		return err
	}
	if _, err := s.server.peak(); err != nil {
		return err
	}
	for _, clients := range []int{1, 4, 16} {
		start := time.Now()
		sample := &tally{}
		s.closedLoop(ctx, clients, next, sample, func() bool { return time.Since(start) < s.seconds(10) })
		if len(sample.answered) == 0 || sample.wrong > 0 {
			err := fmt.Errorf("%d clients got %d answers", clients, len(sample.answered))
			return errors.Join(err, sample.firstWrong)
		}
		rate := float64(len(sample.answered)) / time.Since(start).Seconds()
		fmt.Printf("       %2d clients: %.2f answers a second\n", clients, rate)
		s.capacity = max(s.capacity, rate)
	}

	// The time includes the drain, during which the device is as busy as before.
	start := time.Now()
	got := &tally{name: "at twice capacity"}
	sending, stop := context.WithTimeout(ctx, s.seconds(35))
	defer stop()
	openLoop(sending, 2*s.capacity, func(int) { s.check(ctx, next(), got) })
	rate := float64(len(got.answered)) / time.Since(start).Seconds()
	s.hold(rate >= 0.9*s.capacity,
		"at twice capacity, %.2f answers a second: %.0f%% of the best sample", rate, 100*rate/s.capacity)
	s.holdTallies(got)
	return s.holdMemory("with the cache turning over", 0)
}

// shortProbes returns a function that goes round short requests of different states.
func (s *soak) shortProbes(ctx context.Context) (next func() probe, _ error) {
	var probes []probe
	for id := range overloadProbes {
		p, err := s.newProbe(ctx, newCall(id, 30, 1))
		if err != nil {
			return nil, err
		}
		probes = append(probes, p)
	}
	fmt.Printf("       a short request has about %d tokens\n", probes[0].alone.Usage.Tokens)
	var sent atomic.Int64
	return func() probe { return probes[sent.Add(1)%overloadProbes] }, nil
}

// closedLoop has clients that each wait for an answer before they send again, for as long as more allows.
func (s *soak) closedLoop(ctx context.Context, clients int, next func() probe, into *tally, more func() bool) {
	var group sync.WaitGroup
	defer group.Wait()
	for range clients {
		group.Go(func() {
			for more() && ctx.Err() == nil {
				if !s.check(ctx, next(), into) {
					sleep(ctx, 100*time.Millisecond)
				}
			}
		})
	}
}

// openLoop sends at a steady rate until ctx ends, and then waits for the calls in progress.
func openLoop(ctx context.Context, rate float64, send func(i int)) {
	var group sync.WaitGroup
	defer group.Wait()
	for i, start := 0, time.Now(); ctx.Err() == nil; i++ {
		group.Go(func() { send(i) })
		sleep(ctx, time.Until(start.Add(time.Duration(float64(i+1)/rate*float64(time.Second)))))
	}
}

// growth wants ten times the job to take at most twelve times as long, which leaves room for attention and noise.
func (s *soak) growth(ctx context.Context) error {
	for _, c := range []struct {
		what           string
		usual, tenfold call
	}{
		{"states", newBatch(1, 30, questions(0, 1)), newBatch(10, 30, questions(0, 1))},
		{"questions", newCall(0, 30, 1), newCall(0, 30, 10)},
		{"words", newCall(0, 30, 1), newCall(0, 300, 1)},
	} {
		var took []time.Duration
		for _, one := range []call{c.usual, c.tenfold} {
			start := time.Now()
			if _, err := s.server.alone(ctx, one); err != nil {
				return err
			}
			took = append(took, time.Since(start))
		}
		times := took[1].Seconds() / took[0].Seconds()
		s.hold(times <= 12, "ten times the %s took %.1f times as long", c.what, times)
	}
	return nil
}
