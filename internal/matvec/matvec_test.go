package matvec

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Small whole numbers make every order of summing exact.
func TestTheFastPathEqualsItsTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values := func(count int) []float32 {
		all := make([]float32, count)
		for i := range all {
			all[i] = float32(random.IntN(19) - 9)
		}
		return all
	}
	for rows := range 14 {
		for _, width := range []int{1, 7, 8, 9, 31, 384, 385} {
			matrix, vector, got, want := values(rows*width), values(width), values(rows), values(rows)
			Multiply(got, matrix, vector)
			multiplyPlain(want, matrix, vector)
			if !slices.Equal(got, want) {
				t.Errorf("%d by %d: got %v, want %v", rows, width, got, want)
			}
		}
	}
}
