package bench

import (
	"cmp"
	"fmt"
	"sync"

	"gavel/bench/internal/record"
	"gavel/internal/plain"
	"gavel/target/endpoint"
)

// budget counts the dollars that APIs took, over all sittings of a run.
type budget struct {
	// limit is 0 where there is none.
	limit float64
	mu    sync.Mutex
	spent float64
}

// charge adds what a reply cost, or says why that is unknown.
func (b *budget) charge(t *record.Target, reply endpoint.Reply) error {
	dollars, isKnown := record.Bill(reply, t.Price)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += dollars
	// A server that names its device is somebody's machine, and no API.
	isMachine := t.Price.IsMachine() || !t.IsURL() || t.Server["device"] != ""
	switch {
	case reply.SentOn > 0:
		return fmt.Errorf("%s sends questions on to a fallback, and does not say at what cost; "+
			"bench the model and its fallback as two targets", t.Name)
	case !isKnown && reply.Outcome == endpoint.Valid && (t.Price.IsAPI() || !isMachine):
		return fmt.Errorf("a reply of %s has no charge, nor tokens with a price; "+
			"give that target input-price and output-price, or hourly if it is your own machine", t.Name)
	}
	return nil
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

// spend fails if there is a limit, and a server answered at a cost that is unknown.
func (r *runner) spend(attempt record.Attempt) error {
	err := r.budget.charge(r.recorded(attempt.Target), attempt.Reply)
	if e := attempt.Episode; e != nil && e.Router != nil {
		err = cmp.Or(r.budget.charge(r.header.Router, *e.Router), err)
	}
	if r.budget.limit > 0 && err != nil {
		return fmt.Errorf("--max-cost cannot be kept, as %w", err)
	}
	return nil
}
