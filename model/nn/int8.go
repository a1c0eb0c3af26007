package nn

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"gavel/model/internal/kernel"
)

// An int8 product rounds both its operands, in blocks that share a scale, and a
// few huge channels would set that scale for all. So both are first turned by an
// orthogonal matrix R that spreads each channel over its neighbours:
// Wx = (WRᵀ)(Rx). That changes nothing but the rounding, and needs no calibration.
// Each token has scales of its own, so no answer depends on its batch.
const (
	// rotationSize is how many neighbouring channels are mixed.
	rotationSize = kernel.Width
	// rotationSigns flips channels before they are mixed. Without it, a block's
	// mean would end up in one channel.
	rotationSigns uint64 = 0x9e3779b97f4a7c15
	// scaleBlock is about how many channels share a scale. Twice as many raise the
	// logit error by half; fewer gain nothing.
	scaleBlock = 256
)

// quantized is a matrix in int8.
type quantized struct {
	name   string
	stored storedMatrix
	rows   selection
	store  preparation
	// block is how many columns share a scale.
	block int
	// inputRotated: the matrix that makes this one's input has R folded into it.
	// rotateOutput says that of the next.
	inputRotated, rotateOutput bool

	// The engine takes values and scales, and our kernel packed. Only the form that
	// is used is ever made.
	values, scales *weight
	packed         *kernel.Matrix
}

// rotationOf is the size of R's blocks for a width: a power of two that divides it.
func rotationOf(width int) int { return min(width&-width, rotationSize) }

// rotationFactors are what channels are multiplied by before the Hadamard transform.
func rotationFactors(size int) *[rotationSize]float32 {
	var factors [rotationSize]float32
	for channel := range factors {
		factors[channel] = (1 - 2*float32(rotationSigns>>channel&1)) / float32(math.Sqrt(float64(size)))
	}
	return &factors
}

// rotate multiplies by R each block of size channels, where a channel is a run of
// span values.
func rotate(values []float32, size, span int) {
	factors := rotationFactors(size)
	for block := range slices.Chunk(values, size*span) {
		for channel, factor := range factors[:size] {
			for i := channel * span; i < (channel+1)*span; i++ {
				block[i] *= factor
			}
		}
		for half := span; half < len(block); half *= 2 {
			for start := 0; start < len(block); start += 2 * half {
				low, high := block[start:][:half], block[start+half:][:half]
				for i, a := range low {
					low[i], high[i] = a+high[i], a-high[i]
				}
			}
		}
	}
}

// rotated is Rx, as a product.
func (x Tensor) rotated() Tensor {
	size := rotationOf(x.Dim(-1))
	factors := rotationFactors(size)
	r := matrix(x.g, size, size, func(i, j int) float32 { return float32(1-2*(bits.OnesCount(uint(i&j))%2)) * factors[j] })
	return dense(x.Reshape(-1, size), r, Tensor{}).Reshape(x.dims()...)
}

// FoldAcrossHeads declares that out's input is an average, within each head, of
// value's outputs, as in attention. Rotating that input can then be left to
// value's weights.
func FoldAcrossHeads(value, out *Linear, headSize int) {
	if value.int8 != nil && out.int8 != nil && value.bias == nil && value.loraA == nil && out.loraA == nil && headSize%rotationSize == 0 {
		value.int8.rotateOutput, out.int8.inputRotated = true, true
	}
}

// quantize binds some rows of a stored matrix in int8.
func (s *Scope) quantize(name string, stored storedMatrix, rows selection) *quantized {
	// With an even number of blocks, the engine applies the zero point exactly.
	// With an odd number it rounds that to 16 bits.
	width := stored.columns
	blocks := 2 * max(1, (width+scaleBlock)/(2*scaleBlock))
	q := &quantized{name: s.prefix + name, stored: stored, rows: rows, store: s.loader.prepared, block: (width + 16*blocks - 1) / (16 * blocks) * 16}
	blocks = (width + q.block - 1) / q.block

	var scales []float32
	q.values = s.weight(name, dtypes.Int8, []int{rows.count, width}, func(flat any) {
		scales = make([]float32, rows.count*blocks)
		q.prepare([]any{flat, scales}, func(first int, someValues []int8, someScales []float32) {
			copy(flat.([]int8)[first*width:], someValues)
			copy(scales[first*blocks:], someScales)
		})
	})
	// forward uses the values first.
	q.scales = s.weight(name+".scales", dtypes.Float32, []int{rows.count, blocks}, func(flat any) {
		copy(flat.([]float32), scales)
		scales = nil
	})
	return q
}

// prepare fills parts from the store, or else has put fill them, some rows at a time.
func (q *quantized) prepare(parts []any, put func(first int, values []int8, scales []float32)) {
	q.store.fill(q.name, q.rows, q.stored.lora != nil, parts, func() {
		q.stored.eachBlock(q.rows, func(first int, rows []float32) {
			values, scales := q.round(rows)
			put(first, values, scales)
		})
	})
}

// round rotates whole rows and rounds them.
func (q *quantized) round(rows []float32) (values []int8, scales []float32) {
	width := q.stored.columns
	if q.rotateOutput {
		rotate(rows, rotationSize, width)
	}
	rotate(rows, rotationOf(width), 1)
	values = make([]int8, 0, len(rows))
	for row := range slices.Chunk(rows, width) {
		for block := range slices.Chunk(row, q.block) {
			var largest uint32
			for _, value := range block {
				largest = max(largest, math.Float32bits(value)&math.MaxInt32)
			}
			// The engine keeps scales in 16 bits, so round by the scale that it will use.
			// The margins keep that from falling below a 127th of the largest value.
			scale := toFloat16(math.Float32frombits(largest)/127*1.001 + 0x1p-24).Float32()
			for _, value := range block {
				values = append(values, int8(math.RoundToEven(float64(value/scale))))
			}
			scales = append(scales, scale)
		}
	}
	return values, scales
}

func (q *quantized) forward(x Tensor, bias *weight) Tensor {
	g, outputs := x.g, q.rows.count
	key := preparedInput{node: x.node, rotated: !q.inputRotated, rounded: g.traits.Kernels > 0 && kernel.Fits(outputs, x.Dim(-1), q.block)}
	if !g.prepared[key].exists() {
		switch {
		case key.rounded && key.rotated:
			x = x.rounded(q.block, rotationFactors(rotationSize))
		case key.rounded:
			x = x.rounded(q.block, nil)
		case key.rotated:
			x = x.rotated()
		}
		g.prepared[key] = x
	}
	x = g.prepared[key]
	if !key.rounded {
		return q.engineProduct(x, g.use(bias))
	}
	if q.packed == nil {
		packed := must(kernel.NewMatrix(outputs, x.Dim(-1), q.block))
		g.program.device.OnClose(packed.Free)
		q.prepare([]any{packed.Bytes()}, packed.SetPanel)
		q.packed = packed
	}
	return x.multiplied(q.packed, outputs, bias.onHost())
}

func (q *quantized) engineProduct(x, bias Tensor) Tensor {
	g := x.g
	values, scales := g.use(q.values), g.use(q.scales)
	if y, ok := g.fused(g.fn.FusedQuantizedDense(x.value(), values.value(), bias.value(), compute.FusedQuantizedDenseConfig{
		WeightQuantization: &compute.Quantization{Scheme: compute.QuantLinear, Scale: scales.value(), BlockAxis: 1, BlockSize: q.block},
		WeightLayout:       compute.DenseLayoutOutputsInput, QuantizedMatmul: true,
	})); ok {
		return y
	}
	var xs, ws []Tensor
	for start := 0; start < x.Dim(-1); start += q.block {
		end := min(start+q.block, x.Dim(-1))
		part := x.slice(-1, start, end)
		step := part.unary(g.fn.Abs).reduceLast(g.fn.ReduceMax).binary(g.fn.Max, g.scalar(1e-30)).scale(1.0 / 127)
		xs = append(xs, part.binary(g.fn.Div, step).unary(g.fn.Round).Mul(step))
		ws = append(ws, values.slice(1, start, end).as(dtypes.Float32).Mul(scales.slice(1, start/q.block, start/q.block+1)))
	}
	return dense(concat(-1, xs...), concat(1, ws...), bias)
}
