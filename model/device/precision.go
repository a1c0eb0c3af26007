package device

import (
	"fmt"
	"slices"
)

// Precision is the number format of a model's large matrix products. The
// residual stream, norms, softmax and the final scorer are fp32 in all of them.
type Precision string

// The precisions, from the most faithful down.
const (
	FP32  Precision = "fp32"
	FP16  Precision = "fp16"
	Int16 Precision = "int16"
	// Hybrid is int16 in a model's earlier layers, and int8 in the rest.
	Hybrid Precision = "hybrid"
	BF16   Precision = "bf16"
	Int8   Precision = "int8"
)

// Check refuses a name that is no precision's.
func (p Precision) Check() error {
	if !slices.Contains(precisionsOf(CPU, true), p) {
		return fmt.Errorf("unknown precision %q: choose auto, fp32, bf16, fp16, int16, hybrid or int8", p)
	}
	return nil
}

// Integer reports whether p is one of those that only the cpu device has.
func (p Precision) Integer() bool { return p == Int16 || p == Hybrid || p == Int8 }

// Bytes is the size of one weight, at most.
func (p Precision) Bytes() int64 {
	switch p {
	case FP32:
		return 4
	case Int8:
		return 1
	default:
		return 2
	}
}

// Precisions lists what the device can run, from the most faithful down.
func (d *Device) Precisions() []Precision { return precisionsOf(d.name, d.kernels != "") }

// PrecisionsOf is Precisions, with no need to open the device.
func PrecisionsOf(name string) []Precision { return precisionsOf(name, len(Kernels()) > 0) }

func precisionsOf(name string, hasKernels bool) []Precision {
	switch {
	case name != CPU:
		return []Precision{FP32, FP16, BF16}
	case hasKernels:
		return []Precision{FP32, FP16, Int16, Hybrid, BF16, Int8}
	default:
		return []Precision{FP32, FP16, BF16, Int8}
	}
}

// Check says why the device cannot run p, or returns nil.
func (d *Device) Check(p Precision) error {
	if p == Int8 && d.name != CPU {
		return fmt.Errorf("device %s has no int8: use --device cpu, or --precision bf16", d.name)
	}
	if (p == Int16 || p == Hybrid) && d.kernels == "" {
		return fmt.Errorf("device %s has no %s here: it needs --device cpu on an x86 processor with AVX2; "+
			"use --precision fp16", d.name, p)
	}
	return p.Check()
}

// AutoPrecisions lists what auto may take on the device, fastest first.
func (d *Device) AutoPrecisions() []Precision {
	switch {
	case d.kernels != "":
		return []Precision{Int8, Hybrid, Int16, FP32}
	case d.name == CUDA || d.name == Metal:
		return []Precision{BF16, FP16, FP32}
	case d.hasKernels("SME"):
		return []Precision{BF16, FP32}
	default:
		return []Precision{FP32}
	}
}
