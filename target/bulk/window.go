package bulk

import (
	"sync"
	"time"
)

const (
	initialWindow = 4
	// slowReply is how long a reply takes when the target has all the work that it can use.
	slowReply = 15 * time.Second
)

// window finds how many rows a target can take at once, as TCP's congestion control does: slow
// start until the target first says that it is busy, then additive increase and multiplicative decrease.
type window struct {
	mutex         sync.Mutex
	freed         sync.Cond
	size, maxSize float64
	inFlight      int
	wasBusy       bool
}

func newWindow(maxSize int) *window {
	w := &window{size: float64(min(maxSize, initialWindow)), maxSize: float64(maxSize)}
	w.freed.L = &w.mutex
	return w
}

// enter waits until one more row may be in flight.
func (w *window) enter() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for w.inFlight >= int(w.size) {
		w.freed.Wait()
	}
	w.inFlight++
}

func (w *window) leave() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.inFlight--
	w.freed.Signal()
}

func (w *window) answered(took time.Duration) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch {
	case took > slowReply:
	case w.wasBusy:
		w.size = min(w.maxSize, w.size+1/w.size)
	default:
		w.size = min(w.maxSize, w.size+1)
	}
}

// busy goes by the rows in flight, so that refusals which come together count as one.
func (w *window) busy() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.size = max(1, min(w.size, float64(w.inFlight)*2/3))
	w.wasBusy = true
}
