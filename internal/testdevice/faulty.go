package testdevice

import "github.com/gomlx/compute"

// faulty computes a sigmoid where SiLU is asked for: plausible numbers, and wrong.
type faulty struct{ compute.Function }

func (f faulty) FusedActivation(x value, config compute.ActivationConfig) (value, error) {
	if config.Type == compute.ActivationSilu {
		config.Type = compute.ActivationSigmoid
	}
	return f.Function.FusedActivation(x, config)
}
