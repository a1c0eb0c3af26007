package device

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/gobackend"

	_ "gavel/model/device/sme" // before GoMLX chooses its kernels
	"gavel/model/internal/cpu"
	"gavel/model/internal/kernel"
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

// Kernels lists the sets of gavel's kernels that this processor runs, the fastest last.
func Kernels() (names []string) {
	for _, set := range kernel.Supported() {
		names = append(names, string(set))
	}
	return names
}

// CheckKernels refuses a set that is unknown, or that this processor lacks. Empty is the best.
func CheckKernels(name string) error {
	if name == "" {
		return nil
	}
	return kernel.Set(name).Check()
}

// Peak measures the operations a second that the cores can do in fp32 or int8. It
// is 0 where gavel's kernels do not run. Call it while no pass does.
func (d *Device) Peak(p Precision) float64 {
	if engine, ours := d.engine.(*cpu.Backend); ours {
		return engine.Peak(p == Int8)
	}
	return 0
}

// Simulate times a pass as it would run on so many cores. Where gavel's kernels do not
// run, it runs nothing. Call it while no other pass runs.
func (d *Device) Simulate(cores int, pass func()) kernel.Schedule {
	if engine, ours := d.engine.(*cpu.Backend); ours {
		return engine.Simulate(cores, pass)
	}
	return kernel.Schedule{}
}

// Warning says why the device will be slow, with the cure, or is empty.
func (d *Device) Warning() string {
	switch {
	case d.name != CPU || d.kernels != "" || d.hasKernels("AVX2", "AVX512", "NEON", "SME"):
		return ""
	case runtime.GOARCH == "arm64":
		return "this binary has no vector kernels for Arm and runs about 40 times slower than it should; " +
			"rebuild it with `make build`, or `GOEXPERIMENT=simd go build ./cmd/gavel`"
	default:
		return "this " + runtime.GOARCH + " CPU has neither AVX2 nor NEON, " +
			"so inference runs about 40 times slower than on one that does"
	}
}

// hasKernels reports whether the Go backend runs any of the given kernel sets.
func (d *Device) hasKernels(sets ...string) bool {
	for _, set := range sets {
		if d.backend != nil && strings.Contains(d.backend.Description(), set) {
			return true
		}
	}
	return false
}
