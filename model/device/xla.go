//go:build cgo && unix

package device

import (
	"cmp"
	"fmt"
	"os"

	"github.com/gomlx/compute"
	"github.com/gomlx/go-xla/compute/xla"

	"gavel/model/device/pjrt"
)

func openXLA(name string, options Options) (compute.Backend, error) {
	kind := pjrt.CPU
	if name == CUDA {
		kind = pjrt.CUDA
	}
	plugin, err := pjrt.Locate(kind, options.Plugin)
	if err != nil {
		return nil, err
	}
	config := fmt.Sprintf("%s,tf32=%t", plugin, options.TF32)
	if name == CUDA {
		// go-xla hides XLA's log, though many errors only point to it. This is JAX's level: warnings and worse.
		const logLevel = "TF_CPP_MIN_LOG_LEVEL"
		if err := os.Setenv(logLevel, cmp.Or(os.Getenv(logLevel), "1")); err != nil {
			return nil, err
		}
		// Memory is taken as it is needed, and by default only up to three quarters.
		// Each card that the client opens would lose some to a context.
		config += ",memory_fraction=0.95,visible_devices=0"
		if options.CacheDir != "" {
			// Loading a model warns of a folder that takes nothing.
			_ = pjrt.KeepAutotuning(options.CacheDir)
		}
	}
	backend, err := xla.NewWithOptions(config, nil)
	if err != nil {
		return nil, fmt.Errorf("the plugin %s did not start (`gavel doctor` says more): %w", plugin, err)
	}
	if backend.IsCUDA() != (name == CUDA) {
		backend.Finalize()
		return nil, fmt.Errorf("%s is a plugin for another device: "+
			"--device xla takes a CPU plugin, and --device cuda a CUDA one", plugin)
	}
	return backend, nil
}
