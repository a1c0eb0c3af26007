// Package kernel has AVX-512 and AVX2 kernels for the forward pass in int8, bf16
// and fp32.
//
// The products work on tiles of 6 rows by 64 columns, whose sums fill 24 of
// AVX-512's 32 registers. The small ops between them are here because a pass that
// stays with these kernels allocates nothing and keeps one set of threads busy.
// Package nn has the plain twins, and uses the engine wherever a kernel does not apply.
package kernel

import "golang.org/x/sys/cpu"

// The sets of kernels, by the engine's names for its own. Both read the same
// packed matrices.
const (
	AVX512 = "AVX512"
	AVX2   = "AVX2"
)

var set = widestSet()

// Set names the kernels that this CPU, and this build, run. If it is empty, none
// may be called.
func Set() string { return set }

// AVX-512's optional instructions. Without the first, int8 is multiplied in 16
// bits, and without the second, bf16 in fp32.
var (
	dotsInt8 = set == AVX512 && cpu.X86.HasAVX512VNNI
	dotsBF16 = set == AVX512 && cpu.X86.HasAVX512BF16
)

const (
	// TileRows is a tile's rows. A product of fewer costs as much.
	TileRows = 6
	// Width is a tile's columns. Matrices and heads must be multiples of it.
	Width = 64
	// Lanes is the widest vector's values. All other widths must be multiples of it.
	Lanes = 16
	// MostKeySize is the widest key that Delta takes.
	MostKeySize = 128
)

// Op is an operation of Map.
type Op int

// The operations. The first two take two operands.
const (
	Add Op = iota
	Mul
	ReLU
	SiLU
	GELU
)

// Activations are the rows that a matrix multiplies. The zero value is ready for
// Round or Copy, and can be reused.
type Activations struct {
	rows, width int

	// Round fills these: 8 bits with 128 added, and a scale for each block of each row.
	blocks  int
	values  []uint8
	scales  []float32
	rotated []float32 // a row for each worker
	spread  []uint8   // the values in 16 bits, unless dotsInt8

	// Copy fills these.
	words      []float32
	wordStride int
}

// Delta is the recurrence of Gated DeltaNet, with the shapes of nn.DeltaRule.
type Delta struct{ Rows, Length, KeyHeads, Heads, KeySize, ValueSize int }

// deltaStep is the arguments of stepDelta.
type deltaStep struct {
	state                 *[Width]float32
	keySize               int
	query, key, nextKey   *float32
	update, recalled, out *[Width]float32
	decay, outScale       float32
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }

// resized returns a slice of n elements of any content, reusing s if it can.
func resized[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return make([]T, n, n+n/4)
}
