// Package nn has the layers that models are written in, on GoMLX's graph builder.
//
// A model is a chain of stages, usually one for each layer. A [Loader] binds a
// checkpoint's tensors to layers, a [Stage] compiles a forward function over
// them for each shape it meets, and a [Pass] runs stages on arrays that stay on
// the device. Precision, and the choice between a fused op and its plain twin,
// live only here.
//
// Functions on tensors panic on a wrong shape; Pass turns that into an error.
package nn

import (
	"fmt"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"gavel/model/internal/kernel"
)

// Tensor is a value in a graph. Between layers it is always fp32.
type Tensor struct {
	g    *graph
	node *node
	// shape is the node's, or another with as many values: reshaping costs no op
	// until the engine needs one.
	shape shapes.Shape
}

func (g *graph) constant(flat any, dims ...int) Tensor {
	return g.tensor(g.fn.Constant(flat, dims...))
}

func (g *graph) scalar(value float32) Tensor { return g.constant([]float32{value}) }

// matrix is a constant whose entries a function gives.
func matrix[T float32 | bool](g *graph, rows, columns int, at func(i, j int) T) Tensor {
	flat := make([]T, 0, rows*columns)
	for i := range rows {
		for j := range columns {
			flat = append(flat, at(i, j))
		}
	}
	return g.constant(flat, rows, columns)
}

// Dim is the size of an axis. Negative axes count from the end, here and below.
func (x Tensor) Dim(axis int) int { return x.shape.Dimensions[x.axis(axis)] }

func (x Tensor) dims() []int { return slices.Clone(x.shape.Dimensions) }

func (x Tensor) axis(axis int) int {
	if axis < 0 {
		return axis + x.shape.Rank()
	}
	return axis
}

func (x Tensor) exists() bool { return x.g != nil }

// Reshape keeps the values in order. One dimension may be -1, for the rest.
func (x Tensor) Reshape(dims ...int) Tensor {
	if rest := slices.Index(dims, -1); rest >= 0 {
		dims = slices.Clone(dims)
		dims[rest] = x.shape.Size() / -product(dims)
	}
	if product(dims) != x.shape.Size() {
		check(fmt.Errorf("%v cannot be reshaped to %v", x.shape, dims))
	}
	return Tensor{x.g, x.node, shapes.Make(x.shape.DType, dims...)}
}

// Heads splits [rows, length, heads·size] into [rows, length, heads, size].
func (x Tensor) Heads(size int) Tensor { return x.Reshape(x.Dim(0), x.Dim(1), -1, size) }

// MergeHeads undoes Heads.
func (x Tensor) MergeHeads() Tensor { return x.Reshape(x.Dim(0), x.Dim(1), -1) }

// Add, like all operations on two tensors, broadcasts as NumPy does.
func (x Tensor) Add(y Tensor) Tensor {
	if sum, ok := mapped(kernel.Add, x, y); ok {
		return sum
	}
	return x.binary(x.g.fn.Add, y)
}

// Mul multiplies element by element.
func (x Tensor) Mul(y Tensor) Tensor {
	if product, ok := mapped(kernel.Mul, x, y); ok {
		return product
	}
	return x.binary(x.g.fn.Mul, y)
}

// Neg is −x.
func (x Tensor) Neg() Tensor { return x.unary(x.g.fn.Neg) }

// Exp is eˣ.
func (x Tensor) Exp() Tensor { return x.unary(x.g.fn.Exp) }

func (x Tensor) sub(y Tensor) Tensor { return x.binary(x.g.fn.Sub, y) }

func (x Tensor) scale(factor float64) Tensor { return x.Mul(x.g.scalar(float32(factor))) }

func (x Tensor) shift(offset float64) Tensor { return x.Add(x.g.scalar(float32(offset))) }

func (x Tensor) unary(op func(compute.Value) (compute.Value, error)) Tensor {
	return x.g.tensor(op(x.value()))
}

func (x Tensor) binary(op func(lhs, rhs compute.Value) (compute.Value, error), y Tensor) Tensor {
	if !x.shape.IsScalar() && !y.shape.IsScalar() {
		rank := max(x.shape.Rank(), y.shape.Rank())
		x, y = x.withRank(rank), y.withRank(rank)
	}
	return x.g.tensor(op(x.value(), y.value()))
}

func (x Tensor) withRank(rank int) Tensor {
	return x.Reshape(append(slices.Repeat([]int{1}, rank-x.shape.Rank()), x.shape.Dimensions...)...)
}

func (x Tensor) broadcast(dims ...int) Tensor {
	if slices.Equal(dims, x.shape.Dimensions) {
		return x
	}
	axes := make([]int, x.shape.Rank())
	for i := range axes {
		axes[i] = len(dims) - len(axes) + i
	}
	return x.g.tensor(x.g.fn.BroadcastInDim(x.value(), shapes.Make(x.shape.DType, dims...), axes))
}

// forRows repeats a tensor of one row for each row of a batch.
func (x Tensor) forRows(rows int) Tensor {
	return x.broadcast(append([]int{rows}, x.shape.Dimensions[1:]...)...)
}

func (x Tensor) as(dtype dtypes.DType) Tensor {
	if x.shape.DType == dtype {
		return x
	}
	return x.g.tensor(x.g.fn.ConvertDType(x.value(), dtype))
}

func (x Tensor) transpose(axes ...int) Tensor {
	return x.g.tensor(x.g.fn.Transpose(x.value(), axes...))
}

func (x Tensor) slice(axis, start, end int) Tensor {
	if start == 0 && end == x.Dim(axis) {
		return x
	}
	starts, limits := make([]int, x.shape.Rank()), x.dims()
	starts[x.axis(axis)], limits[x.axis(axis)] = start, end
	return x.g.tensor(x.g.fn.Slice(x.value(), starts, limits, slices.Repeat([]int{1}, len(starts))))
}

func concat(axis int, parts ...Tensor) Tensor {
	first := parts[0]
	if len(parts) == 1 {
		return first
	}
	values := make([]compute.Value, len(parts))
	for i, part := range parts {
		values[i] = part.value()
	}
	return first.g.tensor(first.g.fn.Concatenate(first.axis(axis), values...))
}

// reduceLast reduces the last axis to size 1.
func (x Tensor) reduceLast(op func(compute.Value, ...int) (compute.Value, error)) Tensor {
	dims := x.dims()
	dims[len(dims)-1] = 1
	return x.g.tensor(op(x.value(), len(dims)-1)).Reshape(dims...)
}

func (x Tensor) sumLast() Tensor { return x.reduceLast(x.g.fn.ReduceSum) }

// where keeps x where the mask holds, and has otherwise elsewhere.
func (x Tensor) where(mask Tensor, otherwise float32) Tensor {
	dims := x.shape.Dimensions
	return x.g.tensor(x.g.fn.Where(mask.broadcast(dims...).value(), x.value(), x.g.scalar(otherwise).broadcast(dims...).value()))
}

// dot contracts one axis of each tensor into fp32. The first batch axes of both
// are batch axes.
func dot(x Tensor, xAxis int, y Tensor, yAxis, batch int) Tensor {
	batchAxes := make([]int, batch)
	for i := range batchAxes {
		batchAxes[i] = i
	}
	var config compute.DotGeneralConfig
	if x.g.traits.WideProducts {
		config.OutputDType = dtypes.Float32
	}
	product := x.g.tensor(x.g.fn.DotGeneral(x.value(), []int{x.axis(xAxis)}, batchAxes, y.value(), []int{y.axis(yAxis)}, batchAxes, config))
	return product.as(dtypes.Float32)
}

// Take reads positions of x, which is [rows, length, width]. at is [rows, slots]
// and counts positions through the whole batch.
func (x Tensor) Take(at Tensor) Tensor {
	width := x.Dim(-1)
	indices := at.Reshape(at.Dim(0), at.Dim(1), 1)
	return x.g.tensor(x.g.fn.Gather(x.Reshape(-1, width).value(), indices.value(), 2, []int{2}, []int{0}, []int{0}, []int{1, width}, false))
}

func product(dims []int) int {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	return size
}
