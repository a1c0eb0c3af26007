package nn

import "gavel/model/internal/ops"

// Norm normalises the last axis: a LayerNorm, or without its centring an RMSNorm.
type Norm struct{ op ops.Norm }

// LayerNorm binds name.weight, and name.bias if there is to be one.
func (s *Scope) LayerNorm(name string, width int, epsilon float64, bias bool) *Norm {
	norm := &Norm{ops.Norm{Gain: s.vector(name+".weight", width, 0), Epsilon: epsilon}}
	if bias {
		norm.op.Bias = s.vector(name+".bias", width, 0)
	}
	return norm
}

// RMSNorm binds name.weight. Its gain is offset plus the stored weight.
func (s *Scope) RMSNorm(name string, width int, epsilon float64, offset float32) *Norm {
	return &Norm{ops.Norm{Gain: s.vector(name+".weight", width, offset), Epsilon: epsilon, RMS: true}}
}

// Forward normalises x.
func (n *Norm) Forward(x Tensor) Tensor {
	x.needs(x.Dim(-1) == n.op.Gain.Width(), "a norm")
	return x.apply(n.op)
}
