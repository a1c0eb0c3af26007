package testdevice

import "github.com/gomlx/compute"

type value = compute.Value

// unfused refuses every fast path that package nn asks for.
type unfused struct{ compute.Function }

func (unfused) FusedActivation(value, compute.ActivationConfig) (value, error) {
	return nil, compute.ErrNotImplemented
}

func (unfused) FusedSoftmax(value, int) (value, error) { return nil, compute.ErrNotImplemented }

func (unfused) FusedLayerNorm(_, _, _ value, _ compute.FusedLayerNormConfig) (value, error) {
	return nil, compute.ErrNotImplemented
}

func (unfused) FusedDense(_, _, _ value, _ compute.DenseConfig) (value, error) {
	return nil, compute.ErrNotImplemented
}

func (unfused) FusedQuantizedDense(_, _, _ value, _ compute.FusedQuantizedDenseConfig) (value, error) {
	return nil, compute.ErrNotImplemented
}

func (unfused) FusedRoPE(_, _, _ value, _ compute.FusedRoPEConfig) (value, error) {
	return nil, compute.ErrNotImplemented
}

func (unfused) FusedScaledDotProductAttention(
	_, _, _ value, _ compute.AttentionAxesLayout, _ *compute.ScaledDotProductAttentionConfig,
) (value, []value, error) {
	return nil, nil, compute.ErrNotImplemented
}

func (unfused) FusedLinearAttention(
	_, _, _ value, _ compute.AttentionAxesLayout, _ *compute.FusedLinearAttentionConfig,
) (value, value, error) {
	return nil, nil, compute.ErrNotImplemented
}

func (unfused) ConvGeneral(
	_, _ value, _ compute.ConvolveAxesConfig, _ []int, _ [][2]int, _, _ []int, _, _ int,
) (value, error) {
	return nil, compute.ErrNotImplemented
}
