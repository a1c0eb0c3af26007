package weights

import (
	"fmt"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// MergeLoRA adds scale·B·A to W in float32. W is [out, in], A is [rank, in] and B is [out, rank].
// To merge some rows only, pass those rows of W and of B. It panics if a length is wrong.
func MergeLoRA(w, a, b []float32, out, in, rank int, scale float32) {
	if len(w) != out*in || len(a) != rank*in || len(b) != out*rank {
		panic(fmt.Sprintf("MergeLoRA: lengths %d, %d and %d do not fit out %d, in %d and rank %d",
			len(w), len(a), len(b), out, in, rank))
	}
	if len(w) == 0 || rank == 0 {
		return
	}
	matrix := func(data []float32, rows, columns int) blas32.General {
		return blas32.General{Rows: rows, Cols: columns, Stride: columns, Data: data}
	}
	// The update is summed apart and added once, as PEFT does: adding its small terms to W one
	// by one would round each of them at W's size.
	const blockRows = 256
	update := make([]float32, min(out, blockRows)*in)
	for first := 0; first < out; first += blockRows {
		rows := min(blockRows, out-first)
		block := matrix(b[first*rank:], rows, rank)
		blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, block, matrix(a, rank, in), 0, matrix(update, rows, in))
		blas32.Implementation().Saxpy(rows*in, scale, update, 1, w[first*in:], 1)
	}
}
