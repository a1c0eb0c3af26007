package nn

import "gavel/model/internal/ops"

// GELU is the exact form, x·Φ(x).
func GELU(x Tensor) Tensor { return x.apply(ops.GELU) }

// ReLU is max(x, 0).
func ReLU(x Tensor) Tensor { return x.apply(ops.ReLU) }

// Sigmoid is 1/(1 + e⁻ˣ).
func Sigmoid(x Tensor) Tensor { return x.apply(ops.Sigmoid) }

// SiLU is x·sigmoid(x).
func SiLU(x Tensor) Tensor { return x.apply(ops.SiLU) }

// Softplus is ln(1 + eˣ).
func Softplus(x Tensor) Tensor { return x.apply(ops.Softplus) }

// Neg is −x.
func (x Tensor) Neg() Tensor { return x.apply(ops.Neg) }

// Exp is eˣ.
func (x Tensor) Exp() Tensor { return x.apply(ops.Exp) }
