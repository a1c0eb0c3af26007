package nn

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"gavel/model/device"
	"gavel/model/internal/kernel"
)

// floats is a matrix in fp32, bf16 or fp16.
type floats struct {
	name      string
	stored    storedMatrix
	rows      selection
	store     preparation
	precision device.Precision

	// The engine takes values, and our kernel packed. Only the form that is used is
	// ever made.
	values *weight
	packed *kernel.FloatMatrix
}

// floats binds some rows of a stored matrix in the scope's precision.
func (s *Scope) floats(name string, stored storedMatrix, rows selection) *floats {
	return &floats{
		name: s.prefix + name, stored: stored, rows: rows, store: s.loader.prepared, precision: s.precision,
		values: s.rows(name, floatType(s.precision), stored, rows),
	}
}

func (f *floats) forward(x Tensor, bias *weight) Tensor {
	g, outputs := x.g, f.rows.count
	format, known := g.kernelFormat(f.precision)
	if !known || !kernel.FloatFits(outputs, x.Dim(-1)) {
		return dense(x, g.use(f.values), g.use(bias))
	}
	if f.packed == nil {
		packed := must(kernel.NewFloatMatrix(outputs, x.Dim(-1), format))
		g.program.device.OnClose(packed.Free)
		f.store.fillIfMerged(keyOf(f.name, f.precision), f.stored, f.rows, packed.Bytes(), func() {
			f.stored.eachBlock(f.rows, packed.SetPanel)
		})
		f.packed = packed
	}
	key := preparedInput{node: x.node, format: format}
	if !g.prepared[key].exists() {
		g.prepared[key] = x.copied(format)
	}
	return g.prepared[key].multiplied(f.packed, outputs, bias.onHost())
}

func dense(x, matrix, bias Tensor) Tensor {
	g := x.g
	// The fused op returns its input's type, which would round a 16-bit product
	// a second time.
	if matrix.shape.DType == dtypes.Float32 {
		config := compute.DenseConfig{WeightLayout: compute.DenseLayoutOutputsInput}
		if y, ok := g.fused(g.fn.FusedDense(x.value(), matrix.value(), bias.value(), config)); ok {
			return y
		}
	}
	y := dot(x.as(matrix.shape.DType), -1, matrix, 1, 0)
	if bias.exists() {
		y = y.Add(bias)
	}
	return y
}
