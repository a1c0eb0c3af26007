package nn

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapes"

	"gavel/model/device"
	"gavel/model/internal/kernel"
)

// The engine takes no outside kernels, so a stage that uses ours is a program:
// engine graphs and kernel calls in turn, which hand values on through numbered
// slots. On other devices a program is one graph.
type program struct {
	device *device.Device
	steps  []*step
	// The first slots are the inputs, which stay the caller's.
	slots, inputs int
	results       []int
	shapes        []shapes.Shape
}

// step is an engine graph, or else a kernel call.
type step struct {
	inputs, outputs []int
	// last lists the slots that no later step reads.
	last []int

	executable compute.Executable
	call       func(in, out []*slot)
}

// slot holds a buffer, which may be borrowed scratch, or a product's activations.
type slot struct {
	buffer      compute.Buffer
	scratch     *device.Scratch
	activations *kernel.Activations
}

// data is a buffer's memory, which the Go backend shares. Scratch may be longer
// than its values.
func data[T any](s *slot) []T { return must(s.buffer.Data()).([]T) }

func (s *slot) free(dev *device.Device) {
	switch {
	case s.scratch != nil:
		dev.Return(*s.scratch)
	case s.activations != nil:
		idleActivations.Put(s.activations)
	case s.buffer != nil:
		_ = s.buffer.Finalize() // nothing could be done about a failure
	}
	*s = slot{}
}

// noteLastUses lets each value be freed, and its memory reused, while that is
// still in the cache.
func (p *program) noteLastUses() {
	needed := slices.Clone(p.results)
	for _, s := range slices.Backward(p.steps) {
		for _, input := range s.inputs {
			if input >= p.inputs && !slices.Contains(needed, input) {
				needed, s.last = append(needed, input), append(s.last, input)
			}
		}
	}
}

func (p *program) execute(inputs []slot) []slot {
	slots := append(slices.Clip(inputs), make([]slot, p.slots-p.inputs)...)
	defer func() {
		for i := p.inputs; i < len(slots); i++ {
			slots[i].free(p.device)
		}
	}()
	for _, s := range p.steps {
		s.run(slots)
		for _, last := range s.last {
			slots[last].free(p.device)
		}
	}
	results := make([]slot, len(p.results))
	for i, result := range p.results {
		results[i], slots[result] = slots[result], slot{}
	}
	return results
}

func (s *step) run(slots []slot) {
	if s.call != nil {
		pick := func(numbers []int) (picked []*slot) {
			for _, number := range numbers {
				picked = append(picked, &slots[number])
			}
			return picked
		}
		s.call(pick(s.inputs), pick(s.outputs))
		return
	}
	buffers := make([]compute.Buffer, len(s.inputs))
	for i, input := range s.inputs {
		buffers[i] = slots[input].buffer
	}
	for i, output := range must(s.executable.Execute(buffers, nil, 0)) {
		slots[s.outputs[i]].buffer = output
	}
}

func (p *program) Finalize() {
	for _, s := range p.steps {
		if s.executable != nil {
			s.executable.Finalize()
		}
	}
}
