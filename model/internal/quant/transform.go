// Package quant is the int8 recipe, for every back end.
//
// An int8 product rounds both its operands, in blocks that share a scale, and a
// few large channels would set that scale for all. So the product is rewritten,
// in ways that change nothing but the rounding:
//
//	Wx = (W/F·Hᵀ)(H·F(x − centre)) + W·centre + W[outliers]·x[outliers]
//
// The centre is the input's mean. F is diagonal, and evens out each channel's size
// between x and W, as in SmoothQuant (arXiv:2211.10438). H is a Hadamard rotation,
// which spreads a channel over its neighbours, as in QuaRot (arXiv:2404.00456). The
// few outlier channels stay in fp32, as in LLM.int8() (arXiv:2208.07339).
//
// All of these are fixed by calibration, and each token has scales of its own, so
// no answer depends on its batch.
package quant

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Recipe changes with the way in which weights are prepared, so that no stored
// one is mistaken for a current one.
const Recipe = "3"

const (
	// HadamardSize is how many neighbouring channels H mixes. Inputs are padded to a multiple of it.
	HadamardSize = 64
	// OutlierCount is the number of outlier channels.
	OutlierCount = 16
	// signs flips channels before they are mixed. Without it, what a run has in
	// common would end up in one channel.
	signs uint64 = 0x9e3779b97f4a7c15
)

// Transform is what happens to a product's input before it is rounded.
type Transform struct {
	// Centre and Factor are 0 at the outlier channels. Factor is F over √HadamardSize.
	Centre, Factor []float32
	Outliers       []int32

	id string
}

// NewTransform returns a Transform for so many inputs that has seen none of them.
func NewTransform(inputs int) *Transform {
	width := (inputs + HadamardSize - 1) / HadamardSize * HadamardSize
	t := &Transform{
		Centre: make([]float32, width), Factor: make([]float32, width), Outliers: make([]int32, OutlierCount),
	}
	for i := range t.Outliers {
		t.Outliers[i] = int32(i)
	}
	t.setFactors(slices.Repeat([]float64{1}, width))
	return t
}

// ID is equal for equal Transforms. Ask only once the values are final.
func (t *Transform) ID() string {
	if t.id == "" {
		t.id = fmt.Sprintf("%x", sha256.Sum256(t.bytes()))
	}
	return t.id
}

func (t *Transform) bytes() (all []byte) {
	for _, part := range []any{t.Centre, t.Factor, t.Outliers} {
		all, _ = binary.Append(all, binary.LittleEndian, part) // these types cannot fail
	}
	return all
}

func (t *Transform) setFactors(gains []float64) {
	for i, gain := range gains {
		t.Factor[i] = float32(gain * (1 - 2*float64(signs>>(i%HadamardSize)&1)) / math.Sqrt(HadamardSize))
	}
	for _, outlier := range t.Outliers {
		t.Centre[outlier], t.Factor[outlier] = 0, 0
	}
}

// Calibrate fits the Transform to rows of input x. weightPower has, for each channel,
// the sum of the squares of the weights that read it.
func (t *Transform) Calibrate(x []float32, weightPower []float64) {
	inputs := len(weightPower)
	rows := slices.Collect(slices.Chunk(x, inputs))
	weightPower = floored(weightPower, 0.05)

	_, power := moments(rows, slices.Repeat([]float64{1}, len(rows)))
	order := make([]int32, len(t.Factor))
	harm := make([]float64, len(t.Factor))
	for i := range order {
		order[i] = int32(i)
		if i < inputs {
			harm[i] = power[i] * weightPower[i]
		}
	}
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(harm[b], harm[a]) })
	copy(t.Outliers, order)

	mean, power := moments(rows, t.evenShares(rows))
	gains := slices.Repeat([]float64{1}, len(t.Factor))
	for i, p := range floored(power, 0.1) {
		t.Centre[i], gains[i] = float32(mean[i]), math.Pow(weightPower[i]/p, 0.25)
	}
	// The weights keep their size, which their 16-bit scales need.
	typical := quantile(gains[:inputs], 0.5)
	for i := range inputs {
		gains[i] /= typical
	}
	t.setFactors(gains)
	t.id = ""
}

// evenShares weighs rows so that a few huge ones count no more than a large one.
func (t *Transform) evenShares(rows [][]float32) []float64 {
	counted := slices.Repeat([]float64{1}, len(t.Factor))
	for _, outlier := range t.Outliers {
		counted[outlier] = 0
	}
	sizes := make([]float64, len(rows))
	for r, row := range rows {
		for i, value := range row {
			sizes[r] += counted[i] * float64(value) * float64(value)
		}
	}
	large, shares := quantile(sizes, 0.9), slices.Repeat([]float64{1}, len(rows))
	for r, size := range sizes {
		if size > large {
			shares[r] = large / size
		}
	}
	return shares
}

// moments returns each channel's weighted mean and variance.
func moments(rows [][]float32, shares []float64) (mean, variance []float64) {
	mean, variance = make([]float64, len(rows[0])), make([]float64, len(rows[0]))
	total := floats.Sum(shares)
	for r, row := range rows {
		share := shares[r] / total
		for i, value := range row {
			mean[i] += share * float64(value)
			variance[i] += share * float64(value) * float64(value)
		}
	}
	for i, m := range mean {
		variance[i] = max(variance[i]-m*m, 0)
	}
	return mean, variance
}

// floored adds a share of the median, since a channel that was quiet in
// calibration need not stay so.
func floored(powers []float64, share float64) []float64 {
	powers = slices.Clone(powers)
	floats.AddConst(share*quantile(powers, 0.5)+1e-6*floats.Sum(powers)/float64(len(powers))+1e-30, powers)
	return powers
}

func quantile(values []float64, p float64) float64 {
	return slices.Sorted(slices.Values(values))[int(p*float64(len(values)-1))]
}
