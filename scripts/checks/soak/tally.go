package main

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// clientTimeout is how long Jev's SDKs wait for an answer.
	clientTimeout = 10 * time.Second
	// All but one refusal in a thousand must come within quickRefusal, and all within slowestRefusal.
	quickRefusal   = 100 * time.Millisecond
	slowestRefusal = time.Second
	statusBusy     = 529
)

// tally collects how one kind of request ended. Only record is safe for concurrent use.
type tally struct {
	name string
	// invalid says that these requests may be refused for good.
	invalid bool
	// alone, if set, is what one of them takes on an idle server.
	alone time.Duration

	mutex             sync.Mutex
	answered, refused []time.Duration
	wrong             int
	firstWrong        error
}

// record takes err for what is wrong with an exchange, unless that is a proper refusal.
func (t *tally) record(x exchange, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch {
	case err == nil:
		t.answered = append(t.answered, x.took)
	case x.status == statusBusy && x.header.Get("Retry-After") != "", t.invalid && x.status/100 == 4:
		t.refused = append(t.refused, x.silence)
	default:
		t.wrong++
		t.firstWrong = cmp.Or(t.firstWrong, err)
	}
}

// holdTallies applies the targets that hold under any load.
func (s *soak) holdTallies(all ...*tally) {
	var answered, refused []time.Duration
	for _, t := range all {
		fmt.Printf("       %s: answered %s; refused %s\n", t.name, spread(t.answered), spread(t.refused))
		refused = append(refused, t.refused...)
		if t.alone > clientTimeout {
			fmt.Printf("       %s: takes %.1f s alone\n", t.name, t.alone.Seconds())
		} else {
			answered = append(answered, t.answered...)
		}
		if t.wrong > 0 {
			s.hold(false, "%s: %d went wrong; the first: %v", t.name, t.wrong, t.firstWrong)
		}
	}
	late := countOver(answered, clientTimeout)
	s.hold(late*100 < len(answered), "%d of %d answers took over %v", late, len(answered), clientTimeout)
	slow := countOver(refused, quickRefusal)
	slowest := countOver(refused, slowestRefusal)
	s.hold(len(refused) > 0 && slow*1000 <= len(refused) && slowest == 0,
		"%d of %d refusals came over %v after the last byte, and %d over %v",
		slow, len(refused), quickRefusal, slowest, slowestRefusal)
}

func countOver(times []time.Duration, limit time.Duration) (count int) {
	for _, t := range times {
		if t > limit {
			count++
		}
	}
	return count
}

func spread(times []time.Duration) string {
	if len(times) == 0 {
		return "0"
	}
	sorted := slices.Sorted(slices.Values(times))
	ms := func(q float64) int64 { return sorted[min(int(q*float64(len(sorted))), len(sorted)-1)].Milliseconds() }
	return fmt.Sprintf("%d (median %d ms, 99%% %d, longest %d)", len(times), ms(0.5), ms(0.99), ms(1))
}
