package nn

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
)

// weight is a tensor of a checkpoint. It moves to the device when its stage
// first runs, so a load holds at most one layer twice.
type weight struct {
	name  string
	shape shapes.Shape
	// fill writes the values into a slice of the shape's type.
	fill func(flat any)

	// One of these is set once the weight is on the device.
	constant compute.Value
	buffer   compute.Buffer
	host     []float32
}

func (s *Scope) weight(name string, dtype dtypes.DType, dims []int, fill func(flat any)) *weight {
	w := &weight{name: name, shape: shapes.Make(dtype, dims...), fill: fill}
	*s.weights = append(*s.weights, w)
	return w
}

// vector binds a one-dimensional tensor in fp32, with an offset added.
func (s *Scope) vector(name string, size int, offset float32) *weight {
	stored := s.tensor(name, size)
	return s.weight(name, dtypes.Float32, []int{size}, func(flat any) {
		for i, value := range stored.Float32s() {
			flat.([]float32)[i] = offset + value
		}
	})
}

// Vector is a one-dimensional weight in fp32.
type Vector struct{ values *weight }

// Vector binds the tensor of that name.
func (s *Scope) Vector(name string, size int) *Vector { return &Vector{s.vector(name, size, 0)} }

// Beside returns the vector in the graph that x belongs to.
func (v *Vector) Beside(x Tensor) Tensor { return x.g.use(v.values) }

// use returns the weight in this graph, or no tensor for no weight. Unless it is
// a parameter, it is a constant that all graphs of a Go backend share.
func (g *graph) use(w *weight) Tensor {
	if parameter, ok := g.weights[w]; ok || w == nil {
		return parameter
	}
	if w.constant == nil {
		buffer, flat, err := g.program.device.Backend().NewSharedBuffer(0, w.shape)
		w.fill(must(flat, err))
		w.constant = must(g.fn.ConstantFromBuffer(buffer, true))
	}
	return Tensor{g, &node{shape: w.shape, value: w.constant, slot: -1}, w.shape}
}

// onHost returns an fp32 weight for a kernel, or nil for no weight.
func (w *weight) onHost() []float32 {
	if w == nil {
		return nil
	}
	if w.host == nil {
		w.host = make([]float32, w.shape.Size())
		w.fill(w.host)
	}
	return w.host
}

// asBuffer returns the buffer that is passed to every graph as a parameter.
func (w *weight) asBuffer(backend compute.Backend) (compute.Buffer, error) {
	if w.buffer != nil {
		return w.buffer, nil
	}
	flat := dtypes.MakeAnySlice(w.shape.DType, w.shape.Size())
	w.fill(flat)
	buffer, err := backend.BufferFromFlatData(0, flat, w.shape)
	if err != nil {
		return nil, err
	}
	w.buffer = buffer
	return buffer, nil
}
