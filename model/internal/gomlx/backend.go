// Package gomlx lowers lists of operations to GoMLX graphs, for XLA, MLX and the
// processors that gavel has no kernels for. It asks the backend for each fused op,
// and has a plain twin for when that is missing.
package gomlx

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"gavel/model/internal/ops"
)

// Traits say how graphs are best written for a device.
type Traits struct {
	// ConstantWeights: weights are constants, which the backend packs once for
	// its kernels. Otherwise they are parameters, and the backend is an
	// [ops.Accelerator]. int8 needs constants.
	ConstantWeights bool
	// WideProducts: a 16-bit product can return its fp32 accumulator at no cost.
	WideProducts bool
	// HalfAttention: at 16 bits, attention's products take 16-bit inputs too.
	HalfAttention bool
	// CuDNN: fused attention is cuDNN's, which is sound only for as many queries
	// as keys and heads up to 128 wide, and leaves padded queries undefined.
	CuDNN bool
	// Depthwise: the backend has a kernel for depthwise convolution.
	Depthwise bool
	// Weightless: the backend only looks at graphs, so no weight is read for it.
	Weightless bool
}

// Backend is a GoMLX backend, and the weights on it.
type Backend struct {
	backend compute.Backend
	traits  Traits
	// Constants are shared by all graphs. A weight in int8 has several.
	constants map[*ops.Weight][]tensor
	// resident has the parameters, and zeros.
	resident map[string]compute.Buffer
}

// New leaves finalizing the backend to the caller, after Close.
func New(backend compute.Backend, traits Traits) *Backend {
	return &Backend{backend, traits, map[*ops.Weight][]tensor{}, map[string]compute.Buffer{}}
}

// Close gives back what finalizing the backend does not.
func (b *Backend) Close() {
	for _, resident := range b.resident {
		_ = resident.Finalize() // MLX would wait for the garbage collector
	}
	clear(b.resident)
	emptyArena(b.backend)
}

func shapeOf(shape ops.Shape) shapes.Shape {
	if shape.Ints {
		return shapes.Make(dtypes.Int32, shape.Dims...)
	}
	return shapes.Make(dtypes.Float32, shape.Dims...)
}

type buffer struct {
	compute.Buffer
	resident bool
}

// Upload copies the values.
func (b *Backend) Upload(flat any, shape ops.Shape) (ops.Buffer, error) {
	uploaded, err := b.backend.BufferFromFlatData(0, flat, shapeOf(shape))
	return buffer{Buffer: uploaded}, err
}

func (b buffer) Read(into []float32) error { return b.ToFlatData(into) }

func (b buffer) Free() {
	if !b.resident {
		_ = b.Finalize() // nothing could be done about a failure
	}
}

type program struct {
	compute.Executable
	backend *Backend
	stacks  []stack
	// weights has the stacks' buffers, once it has run.
	weights []compute.Buffer
}

func (p *program) Run(inputs []ops.Buffer, spent []bool) (_ []ops.Buffer, err error) {
	if p.weights == nil {
		p.weights, err = p.backend.arguments(p.stacks)
		if err != nil {
			return nil, err
		}
	}
	arguments := make([]compute.Buffer, len(inputs))
	donated := make([]bool, len(inputs)+len(p.weights))
	for i, input := range inputs {
		arguments[i] = input.(buffer).Buffer
		donated[i] = spent != nil && spent[i] && !input.(buffer).resident
	}
	outputs, err := p.Execute(append(arguments, p.weights...), donated, 0)
	results := make([]ops.Buffer, len(outputs))
	for i, output := range outputs {
		results[i] = buffer{Buffer: output}
	}
	return results, err
}
