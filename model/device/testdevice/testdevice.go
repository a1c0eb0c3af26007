// Package testdevice opens the devices that tests run on.
package testdevice

import (
	"os"
	"testing"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/gobackend"

	"gavel/model/device"
)

// The kinds of test device, besides device.CPU and device.XLA.
const (
	// Engine is the Go backend without gavel's own kernels.
	Engine = "engine"
	// Plain is the Go backend with no fused op, so that every plain twin runs.
	Plain = "plain"
	// GraphMode is the Go backend with the graphs, buckets and background compiling of
	// device.CUDA. Its own fused attention takes cuDNN's place.
	GraphMode = "graph-mode"
	// Faulty is the Go backend with a wrong activation.
	Faulty = "faulty"
)

const quickCompiler = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true " +
	"--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"

// All lists the kinds that work. With GAVEL_TEST_METAL, which `make test-metal` sets,
// that is device.Metal alone.
var All = func() []string {
	if os.Getenv("GAVEL_TEST_METAL") != "" {
		return []string{device.Metal}
	}
	return []string{device.CPU, Engine, Plain, GraphMode, device.XLA}
}()

// Open opens a device until the test ends. Without a plugin it skips XLA, unless
// GAVEL_TEST_XLA is set, as it is in CI.
func Open(t testing.TB, kind string) *device.Device {
	t.Helper()
	// Tiny models spend their time in LLVM's optimiser, which leaves the graphs as they are.
	if kind == device.XLA && os.Getenv("XLA_FLAGS") == "" {
		_ = os.Setenv("XLA_FLAGS", quickCompiler)
	}
	dev, err := open(kind)
	if err != nil && kind == device.XLA && os.Getenv("GAVEL_TEST_XLA") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(dev.Close)
	return dev
}

func open(kind string) (*device.Device, error) {
	if device.CheckName(kind) == nil {
		return device.Open(kind, device.Options{})
	}
	backend, err := gobackend.New("no_probe,ops_sequential")
	if err != nil {
		return nil, err
	}
	switch kind {
	case Plain:
		wrap := func(f compute.Function) compute.Function { return unfused{f} }
		return device.Adopt(device.CPU, limited{backend, wrap}), nil
	case Faulty:
		wrap := func(f compute.Function) compute.Function { return faulty{f} }
		return device.Adopt(device.Metal, limited{backend, wrap}), nil
	case GraphMode:
		return device.Adopt(device.CUDA, backend), nil
	default:
		return device.Adopt(device.CPU, backend), nil
	}
}

// limited is a backend whose graphs are built through a wrapper.
type limited struct {
	compute.Backend
	wrap func(compute.Function) compute.Function
}

func (b limited) Builder(name string) compute.Builder {
	return limitedBuilder{b.Backend.Builder(name), b.wrap}
}

type limitedBuilder struct {
	compute.Builder
	wrap func(compute.Function) compute.Function
}

func (b limitedBuilder) Main() compute.Function { return b.wrap(b.Builder.Main()) }

// Default opens the device that every machine has.
func Default(t testing.TB) *device.Device { return Open(t, device.CPU) }
