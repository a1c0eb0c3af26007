//go:build goexperiment.simd

package device

const builtWithSIMD = true
