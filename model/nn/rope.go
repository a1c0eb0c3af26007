package nn

import (
	"math"

	"github.com/gomlx/compute"
)

// Rotary makes the tables of rotary position embeddings.
type Rotary struct{ frequencies []float32 }

// NewRotary rotates the first width dimensions of each head.
func NewRotary(theta float64, width int) *Rotary {
	r := &Rotary{frequencies: make([]float32, width/2)}
	for j := range r.frequencies {
		// Rounded where transformers rounds: at position 8,000, one ulp here is
		// 5e-4 of a radian.
		exponent := float32(2*j) / float32(width)
		r.frequencies[j] = 1 / float32(math.Pow(theta, float64(exponent)))
	}
	return r
}

// Table has the cosines and sines of length positions from start, for Rotate.
func (r *Rotary) Table(p *Pass, start, length int) *Array {
	half := len(r.frequencies)
	table := make([]float32, 2*length*half)
	for i := range length {
		for j, frequency := range r.frequencies {
			sin, cos := math.Sincos(float64(float32(start+i) * frequency))
			table[i*half+j], table[(length+i)*half+j] = float32(cos), float32(sin)
		}
	}
	return p.Floats(table, 2, length, half)
}

// Rotate turns each pair of dimensions (j, j + width/2) of x, which is
// [rows, length, heads, size].
func Rotate(x, table Tensor) Tensor {
	if y, ok := kernelRotate(x, table); ok {
		return y
	}
	length, half := table.Dim(1), table.Dim(2)
	cos, sin := table.slice(0, 0, 1).Reshape(length, half), table.slice(0, 1, 2).Reshape(length, half)
	if y, ok := x.g.fused(x.g.fn.FusedRoPE(x.value(), cos.value(), sin.value(), compute.FusedRoPEConfig{SeqAxis: 1})); ok {
		return y
	}
	cos, sin = cos.Reshape(length, 1, half), sin.Reshape(length, 1, half)
	a, b := x.slice(-1, 0, half), x.slice(-1, half, 2*half)
	parts := []Tensor{a.Mul(cos).sub(b.Mul(sin)), b.Mul(cos).Add(a.Mul(sin))}
	if 2*half < x.Dim(-1) {
		parts = append(parts, x.slice(-1, 2*half, x.Dim(-1)))
	}
	return concat(-1, parts...)
}
