package nn

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"gavel/model/device"
)

// cheapTokens is the size up to which any pass may stand in for a smaller one.
const cheapTokens = 512

// Shapes keeps requests from waiting for a slow compiler. A few shapes are compiled
// before the model is ready. Until another has been, in the background, its rows
// are padded to one that has.
type Shapes struct {
	device *device.Device
	log    io.Writer
	// pass goes through the graph of a shape.
	pass  func(*Pass, device.Shape)
	early []device.Shape
	// fixed: no other shape is compiled, unless a pass cannot do without it.
	fixed bool

	mu sync.Mutex
	// ready is nil where every pass has its own shape.
	ready []device.Shape
	// waiting is compiled from its start. failed is not tried again.
	waiting, failed []device.Shape
	busy            bool
	background      context.Context
	stop            context.CancelFunc
	compiler        sync.WaitGroup
}

// Shapes plans to compile the early shapes, whose last is the longest, in Prepare, and
// the later ones after it.
func (t Target) Shapes(pass func(*Pass, device.Shape), early, later []device.Shape) *Shapes {
	s := &Shapes{device: t.Device, log: t.Progress, pass: pass, fixed: t.OneShape}
	s.background, s.stop = context.WithCancel(context.Background())
	if t.CompileOnDemand || !t.Device.GraphMode() || len(early) == 0 {
		return s
	}
	s.early = slices.Compact(early)
	if s.fixed {
		s.early = s.early[len(s.early)-1:]
	} else if !t.Device.SharesCores() {
		s.waiting = slices.Clone(later)
	}
	return s
}

func (s *Shapes) compile(ctx context.Context, shape device.Shape) error {
	if !s.device.CompilesSlowly() {
		return nil
	}
	err := (&Pass{ctx: ctx, device: s.device, dry: true}).do(func(p *Pass) { s.pass(p, shape) })
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.ready = append(s.ready, shape)
	} else {
		s.failed = append(s.failed, shape)
	}
	return err
}

// start compiles the waiting shapes, one at a time.
func (s *Shapes) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy || s.ready == nil || len(s.waiting) == 0 {
		return
	}
	s.busy = true
	s.compiler.Go(func() {
		for shape, more := s.next(); more; shape, more = s.next() {
			if err := s.compile(s.background, shape); err != nil && s.background.Err() == nil && s.log != nil {
				fmt.Fprintf(s.log, "warning: %d rows of %d tokens did not compile, and will run in another shape: %v\n",
					shape.Rows, shape.Length, err)
			}
		}
	})
}

func (s *Shapes) next() (shape device.Shape, more bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = slices.DeleteFunc(s.waiting, func(w device.Shape) bool {
		return slices.Contains(s.ready, w) || slices.Contains(s.failed, w)
	})
	s.busy = len(s.waiting) > 0 && s.background.Err() == nil
	if s.busy {
		shape = s.waiting[0]
	}
	return shape, s.busy
}

// Close waits for the graph that is being compiled, and starts no other.
func (s *Shapes) Close() {
	s.stop()
	s.compiler.Wait()
}

// Batches is [device.Device.Batches], in the shapes that For gives.
func (s *Shapes) Batches(lengths []int) (batches []device.Batch) {
	for _, batch := range s.device.Batches(lengths) {
		shape := s.For(batch.Shape)
		for members := range slices.Chunk(batch.Members, shape.Rows) {
			batches = append(batches, device.Batch{Shape: shape, Members: members})
		}
	}
	return batches
}

// For returns the shape in which to run a batch now: its own if that is compiled, or
// else one that can stand in. That may have fewer rows.
func (s *Shapes) For(wanted device.Shape) device.Shape {
	shape := s.choose(wanted)
	if !s.fixed {
		s.start()
	}
	return shape
}

func (s *Shapes) choose(wanted device.Shape) device.Shape {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ready == nil || slices.Contains(s.ready, wanted) {
		return wanted
	}
	best, least := wanted, 0
	for _, shape := range s.ready {
		passes := (wanted.Rows + shape.Rows - 1) / shape.Rows
		tokens := passes * shape.Rows * shape.Length
		// On the CPU, compiling takes no longer than a few padded passes.
		if shape.Past != wanted.Past || shape.Length < wanted.Length || passes > 1 && s.device.SharesCores() ||
			tokens > max(4*wanted.Rows*wanted.Length, passes*cheapTokens) {
			continue
		}
		if cost := tokens + passes*cheapTokens/2; best == wanted || cost < least {
			best, least = shape, cost
		}
	}
	// Even a pass that must compile its own shape leaves it to the compiler to mark that ready.
	others := slices.DeleteFunc(s.waiting, func(w device.Shape) bool { return w == wanted })
	s.waiting = slices.Insert(others, 0, wanted)
	return best
}

// Has reports whether a pass of that shape would run with no wait for a slow compiler,
// or is as well waited for.
func (s *Shapes) Has(shape device.Shape) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ready == nil || s.device.SharesCores() || slices.Contains(s.ready, shape)
}
