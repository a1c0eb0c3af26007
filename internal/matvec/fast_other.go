//go:build !amd64

package matvec

func multiplyFast(_, _, _ []float32) (rows int) { return 0 }
