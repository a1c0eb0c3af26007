// Package testdevice opens the devices that tests run on.
package testdevice

import (
	"os"
	"testing"

	"github.com/gomlx/compute"

	"gavel/model/device"
)

// The kinds of test device, besides device.CPU and device.XLA.
const (
	// Engine is the Go backend without gavel's own kernels.
	Engine = "engine"
	// Plain is the Go backend with no fused op, so that every plain twin runs.
	Plain = "plain"
	// LikeMetal is the Go backend with only the ops that MLX has, and Metal's buckets.
	LikeMetal = "like-metal"
	// Faulty is the Go backend with a wrong activation.
	Faulty = "faulty"
)

const quickCompiler = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true " +
	"--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"

// All lists the kinds that work.
var All = []string{device.CPU, Engine, Plain, LikeMetal, device.XLA}

// Open opens a device until the test ends. Without a plugin it skips XLA, unless
// GAVEL_TEST_XLA is set, as it is in CI.
func Open(t testing.TB, kind string) *device.Device {
	t.Helper()
	name := device.CPU
	if kind == device.XLA {
		name = kind
		// Tiny models spend their time in LLVM's optimiser, which leaves the graphs as they are.
		if os.Getenv("XLA_FLAGS") == "" {
			_ = os.Setenv("XLA_FLAGS", quickCompiler)
		}
	}
	dev, err := device.Open(name, device.Options{})
	switch {
	case err != nil && kind == device.XLA && os.Getenv("GAVEL_TEST_XLA") == "":
		t.Skip(err)
	case err != nil:
		t.Fatal(err)
	case kind == Engine:
		dev = device.Adopt(device.CPU, dev.Backend())
	case kind == Plain:
		dev = device.Adopt(device.CPU, limited{dev.Backend(), func(f compute.Function) compute.Function { return unfused{f} }})
	case kind == Faulty:
		dev = device.Adopt(device.Metal, limited{dev.Backend(), func(f compute.Function) compute.Function { return faulty{f} }})
	case kind == LikeMetal:
		dev = device.Adopt(device.Metal, limited{dev.Backend(), func(f compute.Function) compute.Function { return likeMLX{f} }})
	}
	t.Cleanup(dev.Close)
	return dev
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
