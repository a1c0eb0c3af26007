package gomlx

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
)

func angles(positions tensor, frequencies []float32) tensor {
	g := positions.g
	angles := positions.as(dtypes.Float32).reshape(1, -1, 1).mul(g.constant(frequencies, len(frequencies)))
	return concat(0, angles.unary(g.fn.Cos), angles.unary(g.fn.Sin))
}

func rotate(x, table tensor) tensor {
	length, half := table.dim(1), table.dim(2)
	cos, sin := table.slice(0, 0, 1).reshape(length, half), table.slice(0, 1, 2).reshape(length, half)
	config := compute.FusedRoPEConfig{SeqAxis: 1}
	if y, ok := x.g.fused(x.g.fn.FusedRoPE(x.value(), cos.value(), sin.value(), config)); ok {
		return y
	}
	cos, sin = cos.reshape(length, 1, half), sin.reshape(length, 1, half)
	a, b := x.slice(-1, 0, half), x.slice(-1, half, 2*half)
	parts := []tensor{a.mul(cos).sub(b.mul(sin)), b.mul(cos).add(a.mul(sin))}
	if 2*half < x.dim(-1) {
		parts = append(parts, x.slice(-1, 2*half, x.dim(-1)))
	}
	return concat(-1, parts...)
}
