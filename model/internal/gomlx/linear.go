package gomlx

import (
	"math/bits"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"gavel/model/internal/ops"
	"gavel/model/internal/quant"
)

type transformedInput struct {
	id        int
	transform string
}

// linear projects x, which is the value of that id.
func (g *graph) linear(x tensor, id int, op ops.Linear) tensor {
	w := op.Matrix
	if !g.traits.ConstantWeights {
		return g.stacked(x, id, op)
	}
	if w.Format != ops.Int8 {
		return dense(x, g.floats(w), g.floats(op.Bias))
	}
	key := transformedInput{id, w.Transform.ID()}
	if !g.transformed[key][0].exists() {
		g.transformed[key] = transformed(x, w.Transform)
	}
	rotated, outliers := g.transformed[key][0], g.transformed[key][1]
	m := g.quantized(w, op.Bias)
	values, scales, outlierWeights, offsets := m[0], m[1], m[2], m[3]
	return quantizedProduct(rotated, values, scales).add(dense(outliers, outlierWeights, offsets))
}

func dense(x, matrix, bias tensor) tensor {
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
		y = y.add(bias)
	}
	return y
}

// transformed returns x after smoothing (SmoothQuant) and a Hadamard rotation (QuaRot), as
// package quant describes them, and its outlier channels, which stay in fp32.
func transformed(x tensor, transform *quant.Transform) [2]tensor {
	g, width := x.g, len(transform.Factor)
	if dims := x.dims(); x.dim(-1) < width {
		dims[len(dims)-1] = width - x.dim(-1)
		x = concat(-1, x, g.scalar(0).broadcast(dims...))
	}
	var outliers []tensor
	for _, outlier := range transform.Outliers {
		outliers = append(outliers, x.slice(-1, int(outlier), int(outlier)+1))
	}
	hadamard := matrix(g, quant.HadamardSize, quant.HadamardSize, func(i, j int) float32 {
		return float32(1 - 2*(bits.OnesCount(uint(i&j))%2))
	})
	smoothed := x.sub(g.constant(transform.Centre, width)).mul(g.constant(transform.Factor, width))
	rotated := dense(smoothed.reshape(-1, quant.HadamardSize), hadamard, tensor{}).reshape(x.dims()...)
	return [2]tensor{rotated, concat(-1, outliers...)}
}

// quantized returns a matrix's values, scales, outlier channels and offsets with the bias.
func (g *graph) quantized(w, bias *ops.Weight) []tensor {
	outputs, width := w.Dims[0], len(w.Transform.Factor)
	blocks := (width + quant.Block(width, false) - 1) / quant.Block(width, false)
	return g.constantsOf(w, []shapes.Shape{
		shapes.Make(dtypes.Int8, outputs, width), shapes.Make(dtypes.Float32, outputs, blocks),
		shapes.Make(dtypes.Float32, outputs, quant.OutlierCount), shapes.Make(dtypes.Float32, outputs),
	}, func(flats []any) {
		values, scales := flats[0].([]int8), flats[1].([]float32)
		outlier, offsets := flats[2].([]float32), flats[3].([]float32)
		w.Keep("rows", [][]byte{ops.Bytes(values), ops.Bytes(scales), ops.Bytes(outlier), ops.Bytes(offsets)}, func() {
			w.Rows(func(first int, rows []float32) {
				r := w.Transform.Round(rows, w.Width(), false)
				copy(values[first*width:], r.Values)
				copy(scales[first*blocks:], r.Scales)
				copy(outlier[first*quant.OutlierCount:], r.Outliers)
				copy(offsets[first:], r.Offsets)
			})
		})
		for i, value := range bias.Values() {
			offsets[i] += value
		}
	})
}

// quantizedProduct rounds x to 8 bits, and multiplies it by int8 values.
func quantizedProduct(x, values, scales tensor) tensor {
	g, block := x.g, quant.Block(x.dim(-1), false)
	config := compute.FusedQuantizedDenseConfig{
		WeightQuantization: &compute.Quantization{
			Scheme: compute.QuantLinear, Scale: scales.value(), BlockAxis: 1, BlockSize: block,
		},
		WeightLayout: compute.DenseLayoutOutputsInput, QuantizedMatmul: true,
	}
	if y, ok := g.fused(g.fn.FusedQuantizedDense(x.value(), values.value(), nil, config)); ok {
		return y
	}
	var xs, ws []tensor
	for start := 0; start < x.dim(-1); start += block {
		end := min(start+block, x.dim(-1))
		part := x.slice(-1, start, end)
		step := part.unary(g.fn.Abs).reduceLast(g.fn.ReduceMax).binary(g.fn.Max, g.scalar(1e-30)).scale(1.0 / 127)
		xs = append(xs, part.binary(g.fn.Div, step).unary(g.fn.Round).mul(step))
		ws = append(ws, values.slice(1, start, end).as(dtypes.Float32).mul(scales.slice(1, start/block, start/block+1)))
	}
	return dense(concat(-1, xs...), concat(1, ws...), tensor{})
}
