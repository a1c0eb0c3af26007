package nn

import (
	"context"
	"fmt"
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"gavel/model/device"
)

// Array is a tensor's values on the device.
type Array struct {
	slot   // empty in a dry pass, and once freed
	device *device.Device
	shape  shapes.Shape
	kept   bool
}

// Dim is the size of an axis.
func (a *Array) Dim(axis int) int { return a.shape.Dimensions[axis] }

// Bytes is the memory that the array takes.
func (a *Array) Bytes() int64 { return a.shape.ByteSize() }

// Keep lets the array outlive its pass, until Free.
func (a *Array) Keep() { a.kept = true }

// Free gives the memory back at once. A second call does nothing.
func (a *Array) Free() { a.free(a.device) }

// Pass is one turn on the device. Its methods do not return errors: the first
// one ends the pass, and Compute returns it.
type Pass struct {
	ctx    context.Context
	device *device.Device
	arrays []*Array
	// A dry pass has shapes in place of values: it compiles and does not compute.
	dry bool
	// onLoad, if set, is called when a stage's weights have reached the device.
	onLoad func()
}

// failure carries an error from wherever in a pass it arose up to Compute.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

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
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	p.Scratch(func() { work(p) })
	return nil
}

// Scratch frees the arrays that work makes, except those kept, when it returns.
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
}

// Device is where the pass runs.
func (p *Pass) Device() *device.Device { return p.device }

func (p *Pass) own(values slot, shape shapes.Shape) *Array {
	array := &Array{slot: values, shape: shape, device: p.device}
	p.arrays = append(p.arrays, array)
	return array
}

// Floats copies values to the device.
func (p *Pass) Floats(flat []float32, dims ...int) *Array { return upload(p, flat, dims...) }

// Ints copies values to the device. No dims make a scalar.
func (p *Pass) Ints(flat []int32, dims ...int) *Array { return upload(p, flat, dims...) }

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

func upload[T float32 | int32 | bool](p *Pass, flat []T, dims ...int) *Array {
	shape := shapes.Make(dtypes.FromGenericsType[T](), dims...)
	if p.dry {
		return p.own(slot{}, shape)
	}
	return p.own(slot{buffer: must(p.device.Backend().BufferFromFlatData(0, flat, shape))}, shape)
}

// Read waits for an fp32 array and copies it from the device.
func (p *Pass) Read(a *Array) []float32 {
	flat := make([]float32, a.shape.Size())
	switch {
	case a.scratch != nil:
		copy(flat, a.scratch.Values)
	case !p.dry:
		check(a.buffer.ToFlatData(flat))
	}
	return flat
}

func (p *Pass) run(key string, stage *Stage, inputs []*Array, forward Forward) []*Array {
	check(p.ctx.Err())
	name, _, _ := strings.Cut(key, " ")
	var slots []slot
	for _, input := range inputs {
		key += fmt.Sprint(input.shape, input.scratch != nil)
		slots = append(slots, input.slot)
	}
	compiled := p.device.Program(key, stage != nil && !stage.loaded, func() device.Program {
		return compile(p.device, name, stage, inputs, forward)
	}).(*program)

	results := make([]slot, len(compiled.shapes))
	if !p.dry {
		if stage != nil && !p.device.Traits().ConstantWeights {
			for _, w := range stage.weights {
				slots = append(slots, slot{buffer: must(w.asBuffer(p.device.Backend()))})
			}
		}
		results = compiled.execute(slots)
	}
	outputs := make([]*Array, len(results))
	for i, shape := range compiled.shapes {
		outputs[i] = p.own(results[i], shape)
	}
	return outputs
}
