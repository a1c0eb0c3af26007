package quant

import (
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes/float16"
)

// Without dot products of bytes, a processor adds eight products in 16 bits: one
// pair from each of four quads. These bounds on the length of such a group, with
// half a step of rounding in each value, keep its sum under 2¹⁵.
const (
	MostInputGroup  = 218
	mostWeightGroup = 146
)

// Block is how many of a padded width's channels share a scale: about 256, since
// twice as many raise the error by half. The byte product's coarser steps are
// made up for with half as many. The number of blocks is even, with which GoMLX
// applies its zero point exactly.
func Block(width int, lacksVNNI bool) int {
	size := 256
	if lacksVNNI {
		size = 128
	}
	blocks := 2 * max(1, (width+size)/(2*size))
	return (width + 16*blocks - 1) / (16 * blocks) * 16
}

// Rounded is some rows of a matrix in int8. Each field has a part for each row.
type Rounded struct {
	Values []int8
	// Scales has one for each block, Outliers one for each outlier channel, and Offsets W·centre.
	Scales, Outliers, Offsets []float32
}

// Round prepares rows of so many inputs. lacksVNNI keeps to the bounds of the byte product.
func (t *Transform) Round(rows []float32, inputs int, lacksVNNI bool) Rounded {
	width := len(t.Factor)
	r := Rounded{Values: make([]int8, 0, len(rows)/inputs*width)}
	inverse, transformed := make([]float32, width), make([]float32, width)
	for i, factor := range t.Factor {
		if factor != 0 {
			inverse[i] = 1 / (HadamardSize * factor)
		}
	}
	for row := range slices.Chunk(rows, inputs) {
		clear(transformed[copy(transformed, row):])
		for _, outlier := range t.Outliers {
			r.Outliers = append(r.Outliers, transformed[outlier])
		}
		var offset float64
		for i, value := range row {
			offset += float64(value * t.Centre[i])
			transformed[i] = value * inverse[i]
		}
		r.Offsets = append(r.Offsets, float32(offset))
		Hadamard(transformed)
		for block := range slices.Chunk(transformed, Block(width, lacksVNNI)) {
			// GoMLX keeps scales in 16 bits, so round by the scale that it will use.
			// The margins keep that from falling below the least step.
			scale := Float16(leastStep(block, lacksVNNI)*1.001 + 0x1p-24).Float32()
			for _, value := range block {
				r.Values = append(r.Values, int8(math.RoundToEven(float64(value/scale))))
			}
			r.Scales = append(r.Scales, scale)
		}
	}
	return r
}

// leastStep compares sizes by their bits, which is quick, and lets a NaN win.
func leastStep(block []float32, lacksVNNI bool) float32 {
	size := func(value float32) uint32 { return math.Float32bits(value) & math.MaxInt32 }
	var largest, longest uint32
	for _, value := range block {
		largest = max(largest, size(value))
	}
	for start := 0; lacksVNNI && start < len(block); start += 16 {
		group := (*[16]float32)(block[start:])
		for lane := 0; lane < 4; lane += 2 {
			var squares float32
			for i := lane; i < 15; i += 4 {
				a, b := group[i], group[i+1]
				// A pair is added with saturation, on inputs of up to 255.
				largest, squares = max(largest, size(a+b)), squares+a*a+b*b
			}
			longest = max(longest, size(squares))
		}
	}
	groupLength := float32(math.Sqrt(float64(math.Float32frombits(longest))))
	return max(math.Float32frombits(largest)/127, groupLength/mostWeightGroup)
}

// Hadamard multiplies each run of values by the matrix of ±1.
func Hadamard(values []float32) {
	for start := 0; start < len(values); start += HadamardSize {
		run := (*[HadamardSize]float32)(values[start:])
		// Each sweep does two of the six levels.
		for step := 1; step < HadamardSize; step *= 4 {
			for first := 0; first < HadamardSize; first += 4 * step {
				for i := first; i < first+step; i++ {
					p, q := &run[i%HadamardSize], &run[(i+step)%HadamardSize]
					r, s := &run[(i+2*step)%HadamardSize], &run[(i+3*step)%HadamardSize]
					a, b, c, d := *p+*q, *p-*q, *r+*s, *r-*s
					*p, *q, *r, *s = a+c, b+d, a-c, b-d
				}
			}
		}
	}
}

// Float16 mends the library's rounding, which turns the values just under the
// smallest normal number into 0.
func Float16(value float32) float16.Float16 {
	if size := max(value, -value); 0x1p-14-0x1p-25 <= size && size < 0x1p-14 {
		value = float32(math.Copysign(0x1p-14, float64(value)))
	}
	return float16.FromFloat32(value)
}
