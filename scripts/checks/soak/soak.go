package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	soakProbes = 96
	samples    = 20
	// Memory is flat if the last quarter's median is within this of the second
	// quarter's. The first is left out, as caches and the heap are still filling.
	memoryGrowth = 1.15
	// spareGoroutines allows for the runtime's and the engine's idle workers.
	spareGoroutines = 8
)

// soak has clients send requests of mixed sizes, and hang up on one in ten.
func soak(ctx context.Context, s *server, o options) error {
	probes := make([]*probe, soakProbes)
	for i := range probes {
		words, questions := 3+i%20, 1+i%3
		if i%12 == 0 {
			words, questions = 100+5*i, 6
		}
		var err error
		if probes[i], err = newProbe(ctx, s, i, words, questions); err != nil {
			return err
		}
	}
	before, err := s.vitals(ctx)
	if err != nil {
		return err
	}

	var results tally
	var clients sync.WaitGroup
	running, stop := context.WithCancel(ctx)
	for id := range o.clients {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(2, uint64(id)))
			for running.Err() == nil {
				wait := 2 * patience
				if random.IntN(10) == 0 {
					wait = time.Duration(random.Int64N(int64(time.Millisecond) << random.IntN(12)))
				}
				attempt, leave := context.WithTimeout(ctx, wait)
				start := time.Now()
				err := probes[random.IntN(len(probes))].check(attempt, s, o.tolerance)
				results.record(start, err, attempt.Err() != nil && errors.Is(err, attempt.Err()))
				leave()
				if errors.Is(err, errRefused) {
					sleep(running, time.Second)
				}
			}
		})
	}
	memoryErr := watchMemory(ctx, s, o.duration, &results)
	stop()
	clients.Wait()
	return errors.Join(results.report(), memoryErr, awaitRest(ctx, s, before))
}

func watchMemory(ctx context.Context, s *server, duration time.Duration, results *tally) error {
	var memory []float64
	start := time.Now()
	fmt.Println("seconds  answered  queued  goroutines  resident MB")
	for i := range time.Duration(samples) {
		sleep(ctx, time.Until(start.Add((i+1)*duration/samples)))
		v, err := s.vitals(ctx)
		if err != nil {
			return err
		}
		memory = append(memory, v.residentMB)
		fmt.Printf("%7.0f  %8d  %6.0f  %10.0f  %11.1f\n", time.Since(start).Seconds(), results.answers(), v.queued, v.goroutines, v.residentMB)
	}
	return checkFlat(memory)
}

func checkFlat(memory []float64) error {
	quarter := len(memory) / 4
	early, late := quantile(memory[quarter:2*quarter], 0.5), quantile(memory[3*quarter:], 0.5)
	fmt.Printf("resident MB: %.1f in the second quarter, %.1f in the last\n", early, late)
	if late > early*memoryGrowth {
		return fmt.Errorf("memory grew from %.1f to %.1f MB", early, late)
	}
	return nil
}

// awaitRest wants the server to be as it was, once its clients have gone.
func awaitRest(ctx context.Context, s *server, before vitals) error {
	for start := time.Now(); ; sleep(ctx, 200*time.Millisecond) {
		s.client.CloseIdleConnections()
		after, err := s.vitals(ctx)
		if err != nil {
			return err
		}
		if after.queued == 0 && after.goroutines <= before.goroutines+spareGoroutines {
			fmt.Printf("goroutines at rest: %.0f before, %.0f after\n", before.goroutines, after.goroutines)
			return nil
		}
		if time.Since(start) > 30*time.Second {
			return fmt.Errorf("at rest the server has %.0f requests queued and %.0f goroutines, from %.0f", after.queued, after.goroutines, before.goroutines)
		}
	}
}
