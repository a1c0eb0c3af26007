package gomlx

import (
	"github.com/gomlx/compute"

	"gavel/model/internal/ops"
)

func normalize(x tensor, n ops.Norm) tensor {
	g := x.g
	gain, bias := g.floats(n.Gain), g.floats(n.Bias)
	config := compute.FusedLayerNormConfig{Axes: []int{x.axis(-1)}, Epsilon: n.Epsilon, RMSNorm: n.RMS}
	if y, ok := g.fused(g.fn.FusedLayerNorm(x.value(), gain.value(), bias.value(), config)); ok {
		return y
	}
	mean := func(t tensor) tensor { return t.sumLast().scale(1 / float64(t.dim(-1))) }
	if !n.RMS {
		x = x.sub(mean(x))
	}
	y := x.mul(mean(x.mul(x)).shift(n.Epsilon).unary(g.fn.Rsqrt)).mul(gain)
	if bias.exists() {
		y = y.add(bias)
	}
	return y
}
