// Package kernel has the x86 kernels of the forward pass, in int8, int16, bf16, fp16 and fp32.
//
// They are assembly, so a plain `go build` has them. Products work on panels of
// 64 columns, and any other size is padded to that. The GoMLX back end is the
// plain twin of all of them.
package kernel

import (
	"fmt"
	"slices"

	"golang.org/x/sys/cpu"
)

// Set names the instructions that the kernels keep to.
type Set string

// The sets. Those without VNNI multiply int8 by the byte product.
const (
	AVX2       Set = "avx2"
	AVXVNNI    Set = "avx-vnni"
	AVX512     Set = "avx512"
	AVX512VNNI Set = "avx512-vnni"
)

// Sets lists them from the slowest in int8 up.
var Sets = []Set{AVX2, AVX512, AVXVNNI, AVX512VNNI}

// Supported lists the Sets that this processor runs.
func Supported() []Set {
	x := cpu.X86
	avx2 := assembled && x.HasAVX2 && x.HasFMA
	avx512 := avx2 && x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL
	has := map[Set]bool{
		AVX2: avx2, AVXVNNI: avx2 && x.HasAVXVNNI, AVX512: avx512, AVX512VNNI: avx512 && x.HasAVX512VNNI,
	}
	return slices.DeleteFunc(slices.Clone(Sets), func(s Set) bool { return !has[s] })
}

// Check refuses a set that has no such name, or that this processor lacks.
func (s Set) Check() error {
	switch supported := Supported(); {
	case !slices.Contains(Sets, s):
		return fmt.Errorf("unknown kernels %q: choose auto, avx2, avx-vnni, avx512 or avx512-vnni", s)
	case !slices.Contains(supported, s):
		return fmt.Errorf("this processor cannot run the %s kernels: choose from %v", s, append(supported, "auto"))
	}
	return nil
}

func (s Set) wide() bool { return s == AVX512 || s == AVX512VNNI }

// LacksVNNI reports whether int8 must keep to the bounds of the byte product.
func (s Set) LacksVNNI() bool { return s == AVX2 || s == AVX512 }

// NativeBF16 reports whether bf16 is multiplied as it is, and not widened first.
func (s Set) NativeBF16() bool { return s == AVX512VNNI && cpu.X86.HasAVX512BF16 }

const (
	// tileRows by panelWidth sums fill 24 of AVX-512's 32 registers.
	tileRows   = 6
	panelWidth = 64
	// lanes is the values in the widest vector, and in a cache line.
	lanes = 16
)

func roundUp(n, step int) int { return (n + step - 1) / step * step }

// resized returns a slice of n elements of any content, reusing s if it can.
func resized[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]T, n, n+n/4)
}
