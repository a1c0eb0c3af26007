package gomlx

import (
	"math"

	"github.com/gomlx/compute"

	"gavel/model/internal/ops"
)

func gelu(x tensor) tensor {
	// The engine's fused GELU is off by up to 4e-6, always the same way, and through
	// 28 layers that moves a probability by up to 8e-4. That is too much for fp32.
	if x.g.format != ops.FP32 {
		if y, ok := x.activate(compute.ActivationGelu); ok {
			return y
		}
	}
	return x.mul(x.scale(1 / math.Sqrt2).unary(x.g.fn.Erf).shift(1)).scale(0.5)
}

func relu(x tensor) tensor {
	if y, ok := x.activate(compute.ActivationRelu); ok {
		return y
	}
	return x.binary(x.g.fn.Max, x.g.scalar(0))
}

func sigmoid(x tensor) tensor {
	if y, ok := x.activate(compute.ActivationSigmoid); ok {
		return y
	}
	return x.unary(x.g.fn.Logistic)
}

func silu(x tensor) tensor {
	if y, ok := x.activate(compute.ActivationSilu); ok {
		return y
	}
	return x.mul(x.unary(x.g.fn.Logistic))
}

// softplus is ln(1 + eˣ), in a form that neither overflows nor loses small results.
func softplus(x tensor) tensor {
	fn := x.g.fn
	return x.binary(fn.Max, x.g.scalar(0)).add(x.unary(fn.Abs).neg().exp().unary(fn.Log1p))
}

func (x tensor) activate(kind compute.ActivationType) (tensor, bool) {
	return x.g.fused(x.g.fn.FusedActivation(x.value(), compute.ActivationConfig{Type: kind}))
}

func softmax(x tensor) tensor {
	if y, ok := x.g.fused(x.g.fn.FusedSoftmax(x.value(), x.axis(-1))); ok {
		return y
	}
	e := x.sub(x.reduceLast(x.g.fn.ReduceMax)).exp()
	return e.binary(x.g.fn.Div, e.sumLast())
}
