package nn

import (
	"math"

	"github.com/gomlx/compute"

	"gavel/model/device"
	"gavel/model/internal/kernel"
)

// GELU is the exact form, x·Φ(x).
func GELU(x Tensor) Tensor {
	if y, ok := mapped(kernel.GELU, x); ok {
		return y
	}
	// The engine's fused GELU is off by up to 4e-6, always the same way, and through
	// 28 layers that moves a probability by up to 8e-4. That is too much for fp32.
	if x.g.precision != device.FP32 {
		if y, ok := x.activate(compute.ActivationGelu); ok {
			return y
		}
	}
	return x.Mul(x.scale(1 / math.Sqrt2).unary(x.g.fn.Erf).shift(1)).scale(0.5)
}

// ReLU is max(x, 0).
func ReLU(x Tensor) Tensor {
	if y, ok := x.activate(compute.ActivationRelu); ok {
		return y
	}
	return x.binary(x.g.fn.Max, x.g.scalar(0))
}

// Sigmoid is 1/(1 + e⁻ˣ).
func Sigmoid(x Tensor) Tensor {
	if y, ok := x.activate(compute.ActivationSigmoid); ok {
		return y
	}
	return x.unary(x.g.fn.Logistic)
}

// SiLU is x·sigmoid(x).
func SiLU(x Tensor) Tensor {
	if y, ok := x.activate(compute.ActivationSilu); ok {
		return y
	}
	return x.Mul(x.unary(x.g.fn.Logistic))
}

// Softplus is ln(1 + eˣ), in a form that neither overflows nor loses small results.
func Softplus(x Tensor) Tensor {
	fn := x.g.fn
	return x.binary(fn.Max, x.g.scalar(0)).Add(x.unary(fn.Abs).Neg().Exp().unary(fn.Log1p))
}

var kernelOps = map[compute.ActivationType]kernel.Op{compute.ActivationRelu: kernel.ReLU, compute.ActivationSilu: kernel.SiLU}

func (x Tensor) activate(kind compute.ActivationType) (Tensor, bool) {
	if op, known := kernelOps[kind]; known {
		if y, ok := mapped(op, x); ok {
			return y, true
		}
	}
	return x.g.fused(x.g.fn.FusedActivation(x.value(), compute.ActivationConfig{Type: kind}))
}

func softmax(x Tensor) Tensor {
	if y, ok := x.g.fused(x.g.fn.FusedSoftmax(x.value(), x.axis(-1))); ok {
		return y
	}
	e := x.sub(x.reduceLast(x.g.fn.ReduceMax)).Exp()
	return e.binary(x.g.fn.Div, e.sumLast())
}
