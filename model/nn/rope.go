package nn

import (
	"math"

	"gavel/model/internal/ops"
)

// Rotary makes the tables of rotary position embeddings.
type Rotary struct {
	key         string
	frequencies []float32
}

// NewRotary rotates the first width dimensions of each head.
func NewRotary(theta float64, width int) *Rotary {
	r := &Rotary{key: newKey("angles"), frequencies: make([]float32, width/2)}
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
	positions := make([]int32, length)
	for i := range positions {
		positions[i] = int32(start + i)
	}
	return r.TableAt(p, positions)
}

// TableAt is Table for any positions.
func (r *Rotary) TableAt(p *Pass, positions []int32) *Array {
	length, half := len(positions), len(r.frequencies)
	if p.device.GraphMode() {
		inputs := []*Array{p.Ints(positions, length)}
		return p.apply(r.key, ops.Angles{Frequencies: r.frequencies}, inputs, 2, length, half)
	}
	table := make([]float32, 2*length*half)
	for i, position := range positions {
		for j, frequency := range r.frequencies {
			sin, cos := math.Sincos(float64(float32(position) * frequency))
			table[i*half+j], table[(length+i)*half+j] = float32(cos), float32(sin)
		}
	}
	return p.Floats(table, 2, length, half)
}

// Rotate turns each pair of dimensions (j, j + width/2) of x, which is [rows, length,
// heads, size]. The table is for one row and serves all, or for all rows end to end.
func Rotate(x, table Tensor) Tensor {
	coversTokens := table.Dim(1) == x.Dim(1) || table.Dim(1) == x.Dim(0)*x.Dim(1)
	x.needs(coversTokens && x.Dim(3) >= 2*table.Dim(2), "RoPE", table)
	return x.Reshape(-1, table.Dim(1), x.Dim(2), x.Dim(3)).apply(ops.Rotate{}, table).Reshape(x.dims()...)
}
