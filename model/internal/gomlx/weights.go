package gomlx

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/dtypes/bfloat16"
	"github.com/gomlx/compute/dtypes/float16"
	"github.com/gomlx/compute/shapes"

	"gavel/model/internal/ops"
	"gavel/model/internal/quant"
)

func floatType(format ops.Format) dtypes.DType {
	switch format {
	case ops.BF16:
		return dtypes.BFloat16
	case ops.FP16:
		return dtypes.Float16
	default:
		return dtypes.Float32
	}
}

func floatShape(w *ops.Weight) shapes.Shape { return shapes.Make(floatType(w.Format), w.Dims...) }

// floats returns a weight in this graph, or no tensor for no weight.
func (g *graph) floats(w *ops.Weight) tensor {
	if w == nil || !g.traits.ConstantWeights {
		return g.parameters[stack{w}.key()]
	}
	return g.constantsOf(w, []shapes.Shape{floatShape(w)}, func(flats []any) { fillFloats(w, flats[0]) })[0]
}

// constantsOf returns a weight's constants, which fill writes the first time.
func (g *graph) constantsOf(w *ops.Weight, all []shapes.Shape, fill func(flats []any)) []tensor {
	if g.constants[w] == nil {
		buffers := make([]compute.Buffer, len(all))
		flats := make([]any, len(all))
		constants := make([]tensor, len(all))
		for i, shape := range all {
			buffer, flat, err := g.backend.NewSharedBuffer(0, shape)
			buffers[i], flats[i] = buffer, must(flat, err)
		}
		fill(flats)
		for i, shape := range all {
			constants[i] = tensor{node: must(g.fn.ConstantFromBuffer(buffers[i], true)), shape: shape}
		}
		g.constants[w] = constants
	}
	var here []tensor
	for _, constant := range g.constants[w] {
		here = append(here, tensor{g, constant.node, constant.shape})
	}
	return here
}

func fillFloats(w *ops.Weight, flat any) {
	switch flat := flat.(type) {
	case []float32:
		fill(w, flat, func(value float32) float32 { return value })
	case []bfloat16.BFloat16:
		fill(w, flat, bfloat16.FromFloat32)
	case []float16.Float16:
		fill(w, flat, quant.Float16)
	}
}

func fill[T any](w *ops.Weight, flat []T, round func(float32) T) {
	w.Keep("rows", [][]byte{ops.Bytes(flat)}, func() {
		w.Rows(func(first int, rows []float32) {
			into := flat[first*(len(flat)/w.Dims[0]):][:len(rows)]
			for i, value := range rows {
				into[i] = round(value)
			}
		})
	})
}
