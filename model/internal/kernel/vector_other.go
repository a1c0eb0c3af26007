//go:build !(goexperiment.simd && amd64)

package kernel

func widestSet() string { return "" }

// Map needs a Set.
func Map(_ int, _ Op, _, _, _ []float32) { panic(unsupported) }

// Normalize needs a Set.
func Normalize(_ int, _, _, _, _ []float32, _ float32, _ bool) { panic(unsupported) }

// Rotate needs a Set.
func Rotate(_ int, _, _, _ []float32, _, _, _, _ int) { panic(unsupported) }

// Convolve needs a Set.
func Convolve(_ int, _, _, _, _ []float32, _, _ int) { panic(unsupported) }

// Run needs a Set.
func (Delta) Run(_ int, _, _, _, _, _, _, _, _ []float32) { panic(unsupported) }

const unsupported = "kernel: called although Set is empty"
