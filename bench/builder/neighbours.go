package builder

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// blockRows is how many texts are compared with all at a time, which bounds the memory.
const blockRows = 256

// nearest returns, for each vector of length 1, the k others with the largest cosine. Of equals, the earlier wins.
func nearest(ctx context.Context, vectors [][]float32, k int) ([][]int, error) {
	n, width := len(vectors), len(vectors[0])
	all := blas32.General{Rows: n, Cols: width, Stride: width, Data: slices.Concat(vectors...)}
	cosines, found := make([]float32, blockRows*n), make([][]int, 0, n)
	for first := 0; first < n && ctx.Err() == nil; first += blockRows {
		block := all
		block.Rows, block.Data = min(blockRows, n-first), all.Data[first*width:]
		product := blas32.General{Rows: block.Rows, Cols: n, Stride: n, Data: cosines}
		blas32.Gemm(blas.NoTrans, blas.Trans, 1, block, all, 0, product)
		for r := range block.Rows {
			found = append(found, largest(cosines[r*n:][:n], k, first+r))
		}
	}
	return found, ctx.Err()
}

// largest returns the places of the k largest values but one, in falling order.
func largest(values []float32, k, leftOut int) (places []int) {
	for i, value := range values {
		at := len(places)
		for at > 0 && values[places[at-1]] < value {
			at--
		}
		if at < k && i != leftOut {
			places = slices.Insert(places, at, i)
			places = places[:min(len(places), k)]
		}
	}
	return places
}
