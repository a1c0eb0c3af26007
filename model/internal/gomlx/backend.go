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
	// its kernels. Otherwise they are parameters, so that layers of one kind
	// share a compiled graph. int8 needs constants.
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
}

// Backend is a GoMLX backend, and the weights on it.
type Backend struct {
	backend compute.Backend
	traits  Traits
	// Constants are shared by all graphs. A weight in int8 has several.
	constants  map[*ops.Weight][]tensor
	parameters map[*ops.Weight]compute.Buffer
}

// New leaves finalizing the backend to the caller, after Close.
func New(backend compute.Backend, traits Traits) *Backend {
	return &Backend{backend, traits, map[*ops.Weight][]tensor{}, map[*ops.Weight]compute.Buffer{}}
}

// SharesPrograms is true where weights are parameters.
func (b *Backend) SharesPrograms() bool { return !b.traits.ConstantWeights }

// Close gives back what finalizing the backend does not.
func (b *Backend) Close() { emptyArena(b.backend) }

func shapeOf(shape ops.Shape) shapes.Shape {
	if shape.Ints {
		return shapes.Make(dtypes.Int32, shape.Dims...)
	}
	return shapes.Make(dtypes.Float32, shape.Dims...)
}

type buffer struct{ compute.Buffer }

// Upload copies the values.
func (b *Backend) Upload(flat any, shape ops.Shape) (ops.Buffer, error) {
	uploaded, err := b.backend.BufferFromFlatData(0, flat, shapeOf(shape))
	return buffer{uploaded}, err
}

func (b buffer) Read(into []float32) error { return b.ToFlatData(into) }

func (b buffer) Free() { _ = b.Finalize() } // nothing could be done about a failure

type program struct {
	compute.Executable
	backend *Backend
}

func (p program) Run(inputs []ops.Buffer, weights []*ops.Weight) ([]ops.Buffer, error) {
	var arguments []compute.Buffer
	for _, input := range inputs {
		arguments = append(arguments, input.(buffer).Buffer)
	}
	for i := 0; p.backend.SharesPrograms() && i < len(weights); i++ {
		parameter, err := p.backend.parameter(weights[i])
		if err != nil {
			return nil, err
		}
		arguments = append(arguments, parameter)
	}
	outputs, err := p.Execute(arguments, nil, 0)
	results := make([]ops.Buffer, len(outputs))
	for i, output := range outputs {
		results[i] = buffer{output}
	}
	return results, err
}
