package testdevice

import "github.com/gomlx/compute"

// faulty computes a sigmoid for every activation: plausible numbers, and wrong.
type faulty struct{ compute.Function }

func (f faulty) FusedActivation(x value, config compute.ActivationConfig) (value, error) {
	config.Type = compute.ActivationSigmoid
	return f.Function.FusedActivation(x, config)
}
