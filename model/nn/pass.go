package nn

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gavel/model/device"
	"gavel/model/internal/ops"
	"gavel/model/queueing"
)

// Array is a tensor's values on the device.
type Array struct {
	buffer ops.Buffer // nil in a dry pass, until its graph has run, and once freed
	shape  ops.Shape
	kept   bool

	// The rest is for devices on which a pass is one graph.

	// ints wait on the host, so that all of a graph's go up together.
	ints []int32
	// readers counts the recorded calls that have yet to read the array.
	readers int
	freed   bool
}

// Dim is the size of an axis.
func (a *Array) Dim(axis int) int { return a.shape.Dims[axis] }

// Bytes is the memory that the array takes.
func (a *Array) Bytes() int64 { return 4 * int64(a.shape.Size()) }

// Keep lets the array outlive its pass, until Free.
func (a *Array) Keep() { a.kept = true }

// Free gives the memory back as soon as no recorded call needs it. A second call
// does nothing.
func (a *Array) Free() {
	a.freed = true
	if a.buffer != nil && a.readers == 0 {
		a.buffer.Free()
		a.buffer = nil
	}
}

// Pass is one forward pass, which has the device to itself. Its methods do not return errors: the first
// one ends the pass, and Compute returns it.
type Pass struct {
	ctx    context.Context
	device *device.Device
	arrays []*Array
	// recorded has the calls that the next graph will consist of.
	recorded []call
	// A dry pass has shapes in place of values: it compiles and does not compute. It
	// does not lock the device.
	dry bool
	// onLoad is set in the pass that loads weights, and called when a stage's have
	// reached the device. Where a pass is one graph, that pass does nothing else.
	onLoad func()
	// calibrating is set during the pass that calibrates a loader.
	calibrating *Loader
}

// failure carries an error from wherever in a pass it arose up to Compute.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Check ends the pass with err, unless that is nil.
func (p *Pass) Check(err error) { check(err) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

// Compute runs work when the device is free, and frees the arrays that it made.
// If memory runs out, dropCaches, which may be nil, is called and work runs again.
func Compute(ctx context.Context, dev *device.Device, work func(*Pass), dropCaches func()) error {
	return dev.Do(ctx, func() error { return (&Pass{ctx: ctx, device: dev}).do(work) }, dropCaches)
}

func (p *Pass) do(work func(*Pass)) (err error) {
	defer func() {
		p.forget()
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			err = fmt.Errorf("the engine failed on device %s: %v", p.device.Name(), cause)
		}
	}()
	p.Scratch(func() { work(p) })
	return nil
}

// Scratch frees the arrays that work makes, except those kept, when it returns. No
// graph reaches beyond its end.
func (p *Pass) Scratch(work func()) {
	start := len(p.arrays)
	defer func() {
		for _, array := range p.arrays[start:] {
			if !array.kept {
				array.Free()
			}
		}
		p.arrays = p.arrays[:start]
	}()
	work()
	p.execute(nil)
}

// Device is where the pass runs.
func (p *Pass) Device() *device.Device { return p.device }

func (p *Pass) own(buffer ops.Buffer, shape ops.Shape) *Array {
	array := &Array{buffer: buffer, shape: shape}
	p.arrays = append(p.arrays, array)
	return array
}

// Floats hands values over to the device.
func (p *Pass) Floats(flat []float32, dims ...int) *Array {
	return p.upload(flat, ops.Shape{Dims: dims})
}

// Ints hands values over to the device. No dims make a scalar.
func (p *Pass) Ints(flat []int32, dims ...int) *Array {
	shape := ops.Shape{Dims: dims, Ints: true}
	if !p.device.GraphMode() {
		return p.upload(flat, shape)
	}
	array := p.own(nil, shape)
	array.ints = flat
	return array
}

// Positions turns positions within the rows of a batch into [rows, slots] for
// [Tensor.Take]. Spare slots read the batch's first token.
func (p *Pass) Positions(positions [][]int, shape device.Shape) *Array {
	most := 1
	for _, row := range positions {
		most = max(most, len(row))
	}
	slots := p.device.Slots(most, shape.Length)
	flat := make([]int32, shape.Rows*slots)
	for r, row := range positions {
		for slot, position := range row {
			flat[r*slots+slot] = int32(r*shape.Length + position)
		}
	}
	return p.Ints(flat, shape.Rows, slots)
}

func (p *Pass) upload(flat any, shape ops.Shape) *Array {
	if !p.computes() {
		return p.own(nil, shape)
	}
	return p.own(must(p.device.Engine().Upload(flat, shape)), shape)
}

// Read waits for an fp32 array and copies it from the device.
func (p *Pass) Read(a *Array) []float32 {
	p.execute(a)
	flat := make([]float32, a.shape.Size())
	if p.computes() {
		check(a.computed().Read(flat))
	}
	return flat
}

// computes reports whether the pass's arrays get values.
func (p *Pass) computes() bool { return !p.dry && (p.onLoad == nil || !p.device.GraphMode()) }

// apply runs one operation, which key names, for a result of the given dimensions.
func (p *Pass) apply(key string, op ops.Op, inputs []*Array, dims ...int) *Array {
	return p.run(key, false, inputs, nil, func() *ops.List {
		return traced(ops.FP32, inputs, func(in []Tensor) []Tensor { return in[0].trace.step(op, in, dims) })
	})[0]
}

// run runs the list that key names for such inputs, or records it where a pass is
// one graph. pin is as for [device.Device.Program], and spent as for [ops.Program].
func (p *Pass) run(key string, pin bool, inputs []*Array, spent []bool, list func() *ops.List) []*Array {
	for _, input := range inputs {
		key += fmt.Sprint(input.shape.Dims)
	}
	if p.device.GraphMode() {
		return p.record(key, inputs, list)
	}
	buffers, results := p.launch(key, pin, inputs, spent, list)
	outputs := make([]*Array, len(results))
	for i, result := range results {
		outputs[i] = p.own(buffers[i], result.Shape)
	}
	return outputs
}

// launch is one execution.
func (p *Pass) launch(
	key string, pin bool, inputs []*Array, spent []bool, list func() *ops.List,
) ([]ops.Buffer, []ops.Value) {
	if p.dry {
		check(p.ctx.Err())
	} else {
		check(p.device.PreemptionPoint(p.ctx))
	}
	program := must(p.device.Program(key, pin, func() *ops.List {
		l := list()
		l.Name, _, _ = strings.Cut(key, " ")
		return l
	}))
	if p.dry {
		return make([]ops.Buffer, len(program.Results)), program.Results
	}
	buffers := make([]ops.Buffer, len(inputs))
	for i, input := range inputs {
		buffers[i] = input.computed()
	}
	defer queueing.Executions.Add(1)
	// One layer of a long row takes seconds.
	if steps, can := program.Program.(ops.Preemptible); can {
		return steps.RunPreemptibly(buffers, func() { check(p.device.PreemptionPoint(p.ctx)) }), program.Results
	}
	return must(program.Run(buffers, spent)), program.Results
}

func (a *Array) computed() ops.Buffer {
	if a.buffer == nil {
		check(errors.New("an array was used after it was freed, or after its graph without being kept"))
	}
	return a.buffer
}
