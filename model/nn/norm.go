package nn

import "github.com/gomlx/compute"

// Norm normalises the last axis: a LayerNorm, or without its centring an RMSNorm.
type Norm struct {
	gain, bias *weight
	epsilon    float64
	rms        bool
}

// LayerNorm binds name.weight, and name.bias if there is to be one.
func (s *Scope) LayerNorm(name string, width int, epsilon float64, bias bool) *Norm {
	norm := &Norm{gain: s.vector(name+".weight", width, 0), epsilon: epsilon}
	if bias {
		norm.bias = s.vector(name+".bias", width, 0)
	}
	return norm
}

// RMSNorm binds name.weight. Its gain is offset plus the stored weight.
func (s *Scope) RMSNorm(name string, width int, epsilon float64, offset float32) *Norm {
	return &Norm{gain: s.vector(name+".weight", width, offset), epsilon: epsilon, rms: true}
}

// Forward normalises x.
func (n *Norm) Forward(x Tensor) Tensor {
	if y, ok := n.onKernel(x); ok {
		return y
	}
	g := x.g
	gain, bias := g.use(n.gain), g.use(n.bias)
	config := compute.FusedLayerNormConfig{Axes: []int{x.axis(-1)}, Epsilon: n.epsilon, RMSNorm: n.rms}
	if y, ok := g.fused(g.fn.FusedLayerNorm(x.value(), gain.value(), bias.value(), config)); ok {
		return y
	}
	mean := func(t Tensor) Tensor { return t.sumLast().scale(1 / float64(t.Dim(-1))) }
	if !n.rms {
		x = x.sub(mean(x))
	}
	y := x.Mul(mean(x.Mul(x)).shift(n.epsilon).unary(g.fn.Rsqrt)).Mul(gain)
	if bias.exists() {
		y = y.Add(bias)
	}
	return y
}
