package testdevice

import "github.com/gomlx/compute"

// likeMLX refuses what the Go backend has and go-darwinml's mlx backend lacks.
type likeMLX struct{ compute.Function }

func (f likeMLX) FusedLayerNorm(x, gamma, beta value, config compute.FusedLayerNormConfig) (value, error) {
	if config.RMSNorm || config.GammaOffset != 0 {
		return nil, compute.ErrNotImplemented
	}
	return f.Function.FusedLayerNorm(x, gamma, beta, config)
}

func (likeMLX) FusedRoPE(_, _, _ value, _ compute.FusedRoPEConfig) (value, error) {
	return nil, compute.ErrNotImplemented
}

func (likeMLX) FusedLinearAttention(_, _, _ value, _ compute.AttentionAxesLayout, _ *compute.FusedLinearAttentionConfig) (value, value, error) {
	return nil, nil, compute.ErrNotImplemented
}

func (f likeMLX) FusedScaledDotProductAttention(q, k, v value, layout compute.AttentionAxesLayout, config *compute.ScaledDotProductAttentionConfig) (value, []value, error) {
	if config.QuerySeqLen != nil || config.KeyValueSeqLen != nil {
		return nil, nil, compute.ErrNotImplemented
	}
	return f.Function.FusedScaledDotProductAttention(q, k, v, layout, config)
}

func (likeMLX) FusedQuantizedDense(_, _, _ value, _ compute.FusedQuantizedDenseConfig) (value, error) {
	return nil, compute.ErrNotImplemented
}

func (likeMLX) QuantizedGather(_, _ value, _ *compute.Quantization) (value, error) {
	return nil, compute.ErrNotImplemented
}

func (likeMLX) While(_, _ compute.Function, _ ...value) ([]value, error) {
	return nil, compute.ErrNotImplemented
}

func (likeMLX) If(_ value, _, _ compute.Function) ([]value, error) {
	return nil, compute.ErrNotImplemented
}
