package gomlx

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
)

// tensor is a value in a graph. The zero tensor stands for none.
type tensor struct {
	g     *graph
	node  compute.Value
	shape shapes.Shape
}

func (x tensor) value() compute.Value { return x.node }

func (g *graph) constant(flat any, dims ...int) tensor {
	return g.result(g.fn.Constant(flat, dims...))
}

func (g *graph) scalar(value float32) tensor { return g.constant([]float32{value}) }

func (g *graph) integer(value int) tensor { return g.constant([]int32{int32(value)}) }

// iota counts along an axis.
func (g *graph) iota(axis int, dims ...int) tensor {
	return g.result(g.fn.Iota(shapes.Make(dtypes.Int32, dims...), axis))
}

// matrix is a constant whose entries a function gives.
func matrix[T float32 | bool](g *graph, rows, columns int, at func(i, j int) T) tensor {
	flat := make([]T, 0, rows*columns)
	for i := range rows {
		for j := range columns {
			flat = append(flat, at(i, j))
		}
	}
	return g.constant(flat, rows, columns)
}

// dim is the size of an axis. Negative axes count from the end, here and below.
func (x tensor) dim(axis int) int { return x.shape.Dimensions[x.axis(axis)] }

func (x tensor) dims() []int { return slices.Clone(x.shape.Dimensions) }

func (x tensor) axis(axis int) int {
	if axis < 0 {
		return axis + x.shape.Rank()
	}
	return axis
}

func (x tensor) exists() bool { return x.g != nil }

// reshape keeps the values in order. One dimension may be -1, for the rest.
func (x tensor) reshape(dims ...int) tensor {
	if rest := slices.Index(dims, -1); rest >= 0 {
		dims = slices.Clone(dims)
		dims[rest] = x.shape.Size() / -sizeOf(dims)
	}
	if slices.Equal(dims, x.shape.Dimensions) {
		return x
	}
	return x.g.result(x.g.fn.Reshape(x.node, dims...))
}

// add, like all operations on two tensors, broadcasts as NumPy does.
func (x tensor) add(y tensor) tensor { return x.binary(x.g.fn.Add, y) }

func (x tensor) mul(y tensor) tensor { return x.binary(x.g.fn.Mul, y) }

func (x tensor) neg() tensor { return x.unary(x.g.fn.Neg) }

func (x tensor) exp() tensor { return x.unary(x.g.fn.Exp) }

func (x tensor) sub(y tensor) tensor { return x.binary(x.g.fn.Sub, y) }

func (x tensor) below(y tensor) tensor { return x.binary(x.g.fn.LessThan, y) }

func (x tensor) and(y tensor) tensor { return x.binary(x.g.fn.LogicalAnd, y) }

func (x tensor) or(y tensor) tensor { return x.binary(x.g.fn.LogicalOr, y) }

func (x tensor) scale(factor float64) tensor { return x.mul(x.g.scalar(float32(factor))) }

func (x tensor) shift(offset float64) tensor { return x.add(x.g.scalar(float32(offset))) }

func (x tensor) unary(op func(compute.Value) (compute.Value, error)) tensor {
	return x.g.result(op(x.value()))
}

func (x tensor) binary(op func(lhs, rhs compute.Value) (compute.Value, error), y tensor) tensor {
	if !x.shape.IsScalar() && !y.shape.IsScalar() {
		rank := max(x.shape.Rank(), y.shape.Rank())
		x, y = x.withRank(rank), y.withRank(rank)
	}
	return x.g.result(op(x.value(), y.value()))
}

func (x tensor) withRank(rank int) tensor {
	return x.reshape(append(slices.Repeat([]int{1}, rank-x.shape.Rank()), x.shape.Dimensions...)...)
}

func (x tensor) broadcast(dims ...int) tensor {
	if slices.Equal(dims, x.shape.Dimensions) {
		return x
	}
	axes := make([]int, x.shape.Rank())
	for i := range axes {
		axes[i] = len(dims) - len(axes) + i
	}
	return x.g.result(x.g.fn.BroadcastInDim(x.value(), shapes.Make(x.shape.DType, dims...), axes))
}

// forRows repeats a tensor of one row for each row of a batch.
func (x tensor) forRows(rows int) tensor {
	return x.broadcast(append([]int{rows}, x.shape.Dimensions[1:]...)...)
}

func (x tensor) as(dtype dtypes.DType) tensor {
	if x.shape.DType == dtype {
		return x
	}
	return x.g.result(x.g.fn.ConvertDType(x.value(), dtype))
}

func (x tensor) transpose(axes ...int) tensor {
	return x.g.result(x.g.fn.Transpose(x.value(), axes...))
}

func (x tensor) slice(axis, start, end int) tensor {
	if start == 0 && end == x.dim(axis) {
		return x
	}
	starts, limits := make([]int, x.shape.Rank()), x.dims()
	starts[x.axis(axis)], limits[x.axis(axis)] = start, end
	return x.g.result(x.g.fn.Slice(x.value(), starts, limits, slices.Repeat([]int{1}, len(starts))))
}

func concat(axis int, parts ...tensor) tensor {
	first := parts[0]
	if len(parts) == 1 {
		return first
	}
	values := make([]compute.Value, len(parts))
	for i, part := range parts {
		values[i] = part.value()
	}
	return first.g.result(first.g.fn.Concatenate(first.axis(axis), values...))
}

// reduceLast reduces the last axis to size 1.
func (x tensor) reduceLast(op func(compute.Value, ...int) (compute.Value, error)) tensor {
	dims := x.dims()
	dims[len(dims)-1] = 1
	return x.g.result(op(x.value(), len(dims)-1)).reshape(dims...)
}

func (x tensor) sumLast() tensor { return x.reduceLast(x.g.fn.ReduceSum) }

// where keeps x where the mask holds, and has otherwise elsewhere.
func (x tensor) where(mask tensor, otherwise float32) tensor {
	return choose(mask, x, x.g.scalar(otherwise).broadcast(x.shape.Dimensions...))
}

// choose takes x where the mask holds, and y elsewhere.
func choose(mask, x, y tensor) tensor {
	return x.g.result(x.g.fn.Where(mask.broadcast(x.shape.Dimensions...).value(), x.value(), y.value()))
}

// dot contracts one axis of each tensor into fp32. The first batch axes of both
// are batch axes.
func dot(x tensor, xAxis int, y tensor, yAxis, batch int) tensor {
	batchAxes := make([]int, batch)
	for i := range batchAxes {
		batchAxes[i] = i
	}
	var config compute.DotGeneralConfig
	if x.g.traits.WideProducts {
		config.OutputDType = dtypes.Float32
	}
	xAxes, yAxes := []int{x.axis(xAxis)}, []int{y.axis(yAxis)}
	product := x.g.result(x.g.fn.DotGeneral(x.value(), xAxes, batchAxes, y.value(), yAxes, batchAxes, config))
	return product.as(dtypes.Float32)
}

func (x tensor) take(at tensor) tensor {
	width := x.dim(-1)
	indices := at.reshape(at.dim(0), at.dim(1), 1)
	rows := x.reshape(-1, width)
	return x.g.result(x.g.fn.Gather(
		rows.value(), indices.value(), 2, []int{2}, []int{0}, []int{0}, []int{1, width}, false))
}

func sizeOf(dims []int) int {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	return size
}
