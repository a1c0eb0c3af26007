package bench

import (
	"fmt"
	"strings"
	"sync"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
)

// budget counts the dollars that APIs took, over all sittings of a run.
type budget struct {
	// limit is 0 where there is none.
	limit float64
	mu    sync.Mutex
	spent float64
}

func (b *budget) add(dollars float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += dollars
}

func (b *budget) isSpent() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	// A sum of decimal fractions may fall just short.
	return b.limit > 0 && b.spent >= b.limit*(1-1e-9)
}

// stop is called with nothing in flight.
func (b *budget) stop() error {
	return fmt.Errorf("it has cost %s, and --max-cost is %s; raise that to go on",
		plain.Dollars(b.spent), plain.Dollars(b.limit))
}

// spend fails if there is a limit, and the attempt cannot be held to it.
func (r *runner) spend(attempt record.Attempt) error {
	dollars, unpriced := r.costOf(attempt)
	r.budget.add(dollars)
	if r.budget.limit > 0 && unpriced != nil {
		return fmt.Errorf("--max-cost cannot be kept, as %w", unpriced)
	}
	return nil
}

// costOf also says why, if a server answered at an unknown cost.
func (r *runner) costOf(attempt record.Attempt) (dollars float64, unpriced error) {
	add := func(t *record.Target, reply record.Reply) {
		charge, isKnown := record.Bill(reply, t.Price)
		dollars += charge
		// A server that names its device is somebody's machine, and no API.
		isMachine := t.Price.IsMachine() || !strings.Contains(t.Source, "://") || t.Server["device"] != ""
		switch {
		case reply.SentOn > 0:
			unpriced = fmt.Errorf("%s sends questions on to a fallback, and does not say at what cost; "+
				"bench the model and its fallback as two targets", t.Name)
		case !isKnown && reply.Outcome == record.Valid && (t.Price.IsAPI() || !isMachine):
			unpriced = fmt.Errorf("a reply of %s has no charge, nor tokens with a price; "+
				"give that target input-price and output-price, or hourly if it is your own machine", t.Name)
		}
	}
	add(r.recorded(attempt.Target), attempt.Reply)
	if e := attempt.Episode; e != nil && e.Router != nil {
		add(r.header.Router, *e.Router)
	}
	return dollars, unpriced
}
