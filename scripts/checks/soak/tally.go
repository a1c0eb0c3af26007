package main

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// tally collects how requests ended. It is safe for concurrent use.
type tally struct {
	mutex             sync.Mutex
	answered, refused []time.Duration
	left, wrong       int
	firstWrong        error
}

func (t *tally) record(start time.Time, err error, left bool) {
	took := time.Since(start)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch {
	case err == nil:
		t.answered = append(t.answered, took)
	case errors.Is(err, errRefused):
		t.refused = append(t.refused, took)
	case left:
		t.left++
	default:
		if t.wrong++; t.firstWrong == nil {
			t.firstWrong = err
		}
	}
}

func (t *tally) answers() int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return len(t.answered)
}

// report prints the tally once all requests have ended, and fails if any went wrong.
func (t *tally) report() error {
	fmt.Printf("answered: %s\nrefused: %s\ndisconnected on purpose: %d\nwrong or failed: %d\n", spread(t.answered), spread(t.refused), t.left, t.wrong)
	switch {
	case t.wrong > 0:
		return fmt.Errorf("%d requests went wrong; the first: %w", t.wrong, t.firstWrong)
	case len(t.answered) == 0:
		return errors.New("no request was answered")
	}
	return nil
}

func spread(times []time.Duration) string {
	if len(times) == 0 {
		return "0"
	}
	ms := func(q float64) float64 { return quantile(times, q).Seconds() * 1000 }
	return fmt.Sprintf("%d, in ms: median %.1f, 99th percentile %.1f, longest %.1f", len(times), ms(0.5), ms(0.99), ms(1))
}

func quantile[T float64 | time.Duration](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[min(int(q*float64(len(values))), len(values)-1)]
}
