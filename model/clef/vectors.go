package clef

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"

	"gavel/model"
	"gavel/model/nn"
)

// vector is on the host. No function here changes one that it is given.
type vector = []float32

// upload returns [1, slots, width], with zeros after the vectors.
func upload(p *nn.Pass, vectors []vector, slots int) *nn.Array {
	width := len(vectors[0])
	flat := make([]float32, slots*width)
	for i, v := range vectors {
		copy(flat[i*width:], v)
	}
	return p.Floats(flat, 1, slots, width)
}

// read undoes upload, and keeps the padding.
func read(p *nn.Pass, a *nn.Array) []vector { return slices.Collect(slices.Chunk(p.Read(a), a.Dim(2))) }

// mean averages the vectors at a span's positions.
func mean(span model.Span, at func(position int) vector) vector {
	var total vector
	for position := span.Start; position < span.End; position++ {
		total = addScaled(total, 1/float64(span.End-span.Start), at(position))
	}
	return total
}

// attend averages the values by softmax(query·value / √width).
func attend(query vector, values []vector) vector {
	scores := make([]float64, len(values))
	for i, value := range values {
		scores[i] = dot(query, value) / math.Sqrt(float64(len(query)))
	}
	logTotal := floats.LogSumExp(scores)
	var total vector
	for i, value := range values {
		total = addScaled(total, math.Exp(scores[i]-logTotal), value)
	}
	return total
}

// addScaled adds scale·v to a running total, which starts as nil.
func addScaled(total vector, scale float64, v vector) vector {
	if total == nil {
		total = make(vector, len(v))
	}
	blas32.Implementation().Saxpy(len(v), float32(scale), v, 1, total, 1)
	return total
}

func dot(a, b vector) float64 { return blas32.Implementation().Dsdot(len(a), a, 1, b, 1) }

// cosine is 0 for a vector of zeros, as PyTorch's is.
func cosine(a, b vector) float64 { return dot(a, b) / max(math.Sqrt(dot(a, a)*dot(b, b)), 1e-16) }

func sum(a, b vector) vector     { return pairwise(a, b, func(x, y float32) float32 { return x + y }) }
func product(a, b vector) vector { return pairwise(a, b, func(x, y float32) float32 { return x * y }) }

func distance(a, b vector) vector {
	return pairwise(a, b, func(x, y float32) float32 { return max(x-y, y-x) })
}

func pairwise(a, b vector, combine func(x, y float32) float32) vector {
	result := make(vector, len(a))
	for i := range result {
		result[i] = combine(a[i], b[i])
	}
	return result
}
