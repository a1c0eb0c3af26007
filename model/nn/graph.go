package nn

import (
	"fmt"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"gavel/model/device"
	"gavel/model/internal/kernel"
)

// graph is a stage being traced, for one set of input shapes, into a program.
type graph struct {
	name      string
	traits    device.Traits
	half      dtypes.DType // the type of attention's inputs
	precision device.Precision
	program   *program
	// fn builds the last of the segments. A kernel call starts a new one.
	fn       compute.Function
	segments []*segment
	weights  map[*weight]Tensor
	// prepared has the inputs of products, which several matrices may share.
	prepared map[preparedInput]Tensor
}

// preparedInput names a tensor as products take it: rotated or rounded for int8,
// or else in a format.
type preparedInput struct {
	node             *node
	rotated, rounded bool
	format           kernel.Format
}

// segment is one engine graph of a program. It stays open until the trace ends,
// because only then is it known which of its values later steps read.
type segment struct {
	builder compute.Builder
	step    *step
	imports map[*node]compute.Value
	exports []compute.Value
}

// node is a value, and where it was made.
type node struct {
	shape shapes.Shape
	// value belongs to segment. A weight's is valid in every segment, and has none.
	// A stage's input or a kernel's output has only a slot.
	value   compute.Value
	segment *segment
	slot    int // −1 until some other step reads it
	// scratch: the slot holds a flat buffer that starts with the values.
	scratch bool
}

func newGraph(dev *device.Device, name string) *graph {
	g := &graph{
		name: name, traits: dev.Traits(), half: dtypes.Float32, program: &program{device: dev},
		weights: map[*weight]Tensor{}, prepared: map[preparedInput]Tensor{},
	}
	g.startSegment()
	return g
}

func (g *graph) startSegment() {
	s := &segment{builder: g.program.device.Backend().Builder(g.name), step: &step{}, imports: map[*node]compute.Value{}}
	g.fn, g.segments, g.program.steps = s.builder.Main(), append(g.segments, s), append(g.program.steps, s.step)
}

func (g *graph) current() *segment { return g.segments[len(g.segments)-1] }

func (g *graph) newSlot() int {
	g.program.slots++
	return g.program.slots - 1
}

// input declares the next buffer that the program will be given.
func (g *graph) input(shape shapes.Shape, scratch bool) Tensor {
	g.program.inputs++
	return Tensor{g, &node{shape: shape, slot: g.newSlot(), scratch: scratch}, shape}
}

// tensor takes the result of an op of the engine.
func (g *graph) tensor(value compute.Value, err error) Tensor {
	shape := must(g.fn.Shape(must(value, err)))
	return Tensor{g, &node{shape: shape, value: value, segment: g.current(), slot: -1}, shape}
}

// fused takes a fused op's result, and reports false if the backend lacks the op.
func (g *graph) fused(value compute.Value, err error) (Tensor, bool) {
	if compute.IsNotImplemented(err) {
		return Tensor{}, false
	}
	return g.tensor(value, err), true
}

// addCall adds a kernel call, and returns the slots of its outputs.
func (g *graph) addCall(outputs int, inputs []Tensor, call func(in, out []*slot)) []int {
	s := &step{call: call}
	for _, input := range inputs {
		s.inputs = append(s.inputs, g.slotOf(input.node))
	}
	for range outputs {
		s.outputs = append(s.outputs, g.newSlot())
	}
	g.program.steps = append(g.program.steps, s)
	g.startSegment()
	return s.outputs
}

// call adds a kernel call that writes fp32 outputs of the given dimensions.
func (g *graph) call(outputs [][]int, inputs []Tensor, call func(in []*slot, out [][]float32)) []Tensor {
	dev := g.program.device
	slots := g.addCall(len(outputs), inputs, func(in, out []*slot) {
		values := make([][]float32, len(out))
		for i, dims := range outputs {
			scratch := must(dev.Borrow(product(dims)))
			out[i].buffer, out[i].scratch, values[i] = scratch.Buffer, &scratch, scratch.Values[:product(dims)]
		}
		call(in, values)
	})
	tensors := make([]Tensor, len(outputs))
	for i, dims := range outputs {
		shape := shapes.Make(dtypes.Float32, dims...)
		tensors[i] = Tensor{g, &node{shape: shape, slot: slots[i], scratch: true}, shape}
	}
	return tensors
}

// slotOf makes a node's segment hand it on, if it does not yet.
func (g *graph) slotOf(n *node) int {
	if n.slot < 0 {
		n.slot = g.newSlot()
		n.segment.exports, n.segment.step.outputs = append(n.segment.exports, n.value), append(n.segment.step.outputs, n.slot)
	}
	return n.slot
}

func (x Tensor) isWeight() bool { return x.node.segment == nil && x.node.slot < 0 }

// value is x for the current segment's ops, or nil for no tensor.
func (x Tensor) value() compute.Value {
	if !x.exists() {
		return nil
	}
	g, n := x.g, x.node
	value := n.value
	if !x.isWeight() && n.segment != g.current() {
		value = g.imported(n)
	}
	if n.scratch || !slices.Equal(x.shape.Dimensions, n.shape.Dimensions) {
		return must(g.fn.Reshape(value, x.shape.Dimensions...))
	}
	return value
}

// imported makes a node from elsewhere a parameter of the current segment.
func (g *graph) imported(n *node) compute.Value {
	s := g.current()
	if value, ok := s.imports[n]; ok {
		return value
	}
	shape := n.shape
	if n.scratch {
		shape = shapes.Make(dtypes.Float32, device.ScratchSize(n.shape.Size()))
	}
	value := must(g.fn.Parameter(fmt.Sprint("slot", g.slotOf(n)), shape, nil))
	if n.scratch {
		value = must(g.fn.Slice(value, []int{0}, []int{n.shape.Size()}, []int{1}))
	}
	s.imports[n], s.step.inputs = value, append(s.step.inputs, n.slot)
	return value
}

// finish compiles the segments that make anything.
func (g *graph) finish(results []Tensor) *program {
	p := g.program
	for _, result := range results {
		// A result has memory of its own, and a buffer's shape must be the final one.
		n := result.node
		if result.isWeight() || 0 <= n.slot && n.slot < p.inputs || slices.Contains(p.results, n.slot) || !n.scratch && !n.shape.Equal(result.shape) {
			result = result.unary(g.fn.Identity)
		}
		p.results, p.shapes = append(p.results, g.slotOf(result.node)), append(p.shapes, result.shape)
	}
	for _, s := range g.segments {
		if len(s.exports) == 0 {
			continue
		}
		err := s.builder.Main().Return(s.exports, nil)
		if err == nil {
			s.step.executable, err = s.builder.Compile()
		}
		if err != nil {
			p.Finalize()
			panic(failure{err})
		}
	}
	p.steps = slices.DeleteFunc(p.steps, func(s *step) bool { return len(s.outputs) == 0 })
	p.noteLastUses()
	return p
}
