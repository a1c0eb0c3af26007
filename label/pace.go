package label

import (
	"sync"
	"time"
)

const (
	firstLimit = 4
	// slowReply is how long a reply takes when the target has all the work that it can use.
	slowReply = 15 * time.Second
)

// pace finds how many rows a target can take at once, as TCP finds its window: the limit
// grows quickly until the target first says that it is busy, and slowly after.
type pace struct {
	room        sync.Cond
	limit, most float64
	inFlight    int
	wasBusy     bool
}

func newPace(most int) *pace {
	return &pace{room: sync.Cond{L: new(sync.Mutex)}, limit: float64(min(most, firstLimit)), most: float64(most)}
}

// enter waits for room.
func (p *pace) enter() {
	p.room.L.Lock()
	defer p.room.L.Unlock()
	for p.inFlight >= int(p.limit) {
		p.room.Wait()
	}
	p.inFlight++
}

func (p *pace) leave() {
	p.room.L.Lock()
	defer p.room.L.Unlock()
	p.inFlight--
	p.room.Signal()
}

func (p *pace) answered(took time.Duration) {
	p.room.L.Lock()
	defer p.room.L.Unlock()
	switch {
	case took > slowReply:
	case p.wasBusy:
		p.limit = min(p.most, p.limit+1/p.limit)
	default:
		p.limit = min(p.most, p.limit+1)
	}
}

// busy goes by the rows in flight, so that refusals which come together count as one.
func (p *pace) busy() {
	p.room.L.Lock()
	defer p.room.L.Unlock()
	p.limit, p.wasBusy = max(1, min(p.limit, float64(p.inFlight)*2/3)), true
}
