// Package matvec multiplies a matrix with a vector on the host. A head does so for every
// answer, and its training for every row in every pass.
package matvec

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// Multiply writes matrix·vector to out. The matrix is [len(out), len(vector)].
func Multiply(out, matrix, vector []float32) {
	done := multiplyFast(out, matrix[:len(out)*len(vector)], vector)
	multiplyPlain(out[done:], matrix[done*len(vector):], vector)
}

func multiplyPlain(out, matrix, vector []float32) {
	width := len(vector)
	blas32.Implementation().Sgemv(blas.NoTrans, len(out), width, 1, matrix, width, vector, 1, 0, out, 1)
}
