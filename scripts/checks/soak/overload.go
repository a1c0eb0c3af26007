package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	leastShareOfPeak = 0.9
	slowestRefusal   = 50 * time.Millisecond
	rounds           = 3
)

// overload finds the peak throughput with clients that wait for their answers,
// and then sends requests at twice that rate whatever becomes of them.
func overload(ctx context.Context, s *server, o options) error {
	probes := make([]*probe, 8)
	for i := range probes {
		var err error
		if probes[i], err = newProbe(ctx, s, i, 40, 1); err != nil {
			return err
		}
	}
	fmt.Printf("each request is about %d tokens\n", probes[0].alone.Usage.Tokens)
	check := func(i int) error { return probes[i%len(probes)].check(ctx, s, o.tolerance) }

	best, fastest := 0, 0.0
	for _, clients := range []int{1, 4, 16} {
		rate, err := closedLoop(ctx, clients, o.duration/4, check)
		if err != nil {
			return err
		}
		fmt.Printf("%2d clients: %.2f answers a second\n", clients, rate)
		if rate > fastest {
			best, fastest = clients, rate
		}
	}

	// The best of noisy samples is too high, and a machine's speed wanders. So the
	// peak is measured anew, in turns with the overload.
	var results tally
	var peak float64
	var overloaded time.Duration
	unsent := 0
	for range rounds {
		rate, err := closedLoop(ctx, best, o.duration/rounds, check)
		if err != nil {
			return err
		}
		peak += rate / rounds
		// The time includes the drain, during which the device is as busy as before.
		// Stopping the clock earlier would lose the answers of a pass in progress.
		start := time.Now()
		unsent += openLoop(ctx, 2*rate, o.duration/rounds, o.clients, func(i int) {
			sent := time.Now()
			results.record(sent, check(i), false)
		})
		overloaded += time.Since(start)
	}
	rate := float64(results.answers()) / overloaded.Seconds()
	fmt.Printf("offered %.2f a second: %.2f answers a second, %.0f%% of the peak with %d clients\n", 2*peak, rate, 100*rate/peak, best)

	failures := []error{results.report()}
	if rate < leastShareOfPeak*peak {
		failures = append(failures, errors.New("throughput fell by more than 10%"))
	}
	switch {
	case unsent > 0:
		failures = append(failures, fmt.Errorf("%d requests were not sent, as %d were in flight; raise -clients", unsent, o.clients))
	case len(results.refused) == 0:
		failures = append(failures, errors.New("the queue never filled; raise -duration"))
	case quantile(results.refused, 0.99) >= slowestRefusal:
		failures = append(failures, fmt.Errorf("more than 1%% of the refusals took %v or longer", slowestRefusal))
	}
	return errors.Join(failures...)
}

// closedLoop returns the answers a second of clients that each send one request at a time.
func closedLoop(ctx context.Context, clients int, duration time.Duration, check func(int) error) (float64, error) {
	var results tally
	var group sync.WaitGroup
	start := time.Now()
	for client := range clients {
		group.Go(func() {
			for i := client; time.Since(start) < duration && ctx.Err() == nil; i++ {
				sent := time.Now()
				err := check(i)
				if results.record(sent, err, false); err != nil {
					return
				}
			}
		})
	}
	group.Wait()
	if len(results.refused) > 0 {
		return 0, fmt.Errorf("the queue is too short for %d clients; raise --max-queue-tokens", clients)
	}
	return float64(results.answers()) / time.Since(start).Seconds(), errors.Join(results.firstWrong, ctx.Err())
}

// openLoop sends at a steady rate, and returns how many requests it had to leave out.
func openLoop(ctx context.Context, rate float64, duration time.Duration, mostInFlight int, send func(int)) (unsent int) {
	var group sync.WaitGroup
	defer group.Wait()
	inFlight, start := make(chan struct{}, mostInFlight), time.Now()
	for i := 0; float64(i) < rate*duration.Seconds() && ctx.Err() == nil; i++ {
		sleep(ctx, time.Until(start.Add(time.Duration(float64(i)/rate*float64(time.Second)))))
		select {
		case inFlight <- struct{}{}:
			group.Go(func() {
				send(i)
				<-inFlight
			})
		default:
			unsent++
		}
	}
	return unsent
}
