package device

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/gobackend"
)

func openGo(_ string, options Options) (compute.Backend, error) {
	// One op at a time on all cores beats several at once: the large ones fill
	// the caches. The bandwidth probe would cost half a gigabyte at start.
	config := "no_probe,ops_sequential"
	if options.Threads > 0 {
		config += fmt.Sprintf(",intra_call_parallelism=%d", options.Threads)
	}
	return gobackend.New(config)
}

// Warning says why the device will be slow, with the cure, or is empty.
func (d *Device) Warning() string {
	switch {
	case d.name != CPU || d.hasKernels("AVX2", "AVX512", "NEON", "SME"):
		return ""
	case !builtWithSIMD:
		return "this binary has no vector kernels and runs about 40 times slower than it should; rebuild it with `make build`, or `GOEXPERIMENT=simd go build ./cmd/gavel`"
	default:
		return "this " + runtime.GOARCH + " CPU has neither AVX2 nor NEON, so inference runs about 40 times slower than on one that does"
	}
}

// hasKernels reports whether the Go backend runs any of the given kernel sets.
func (d *Device) hasKernels(sets ...string) bool {
	for _, set := range sets {
		if strings.Contains(d.backend.Description(), set) {
			return true
		}
	}
	return false
}
