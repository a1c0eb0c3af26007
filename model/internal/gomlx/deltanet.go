package gomlx

import (
	"math"

	"github.com/gomlx/compute"
)

const deltaChunk = 64

func deltaRule(q, k, v, logDecay, beta, state tensor) (out, next tensor) {
	g := q.g
	state = state.forRows(q.dim(0))
	value, last, err := g.fn.FusedLinearAttention(q.value(), k.value(), v.value(), compute.AttentionAxesLayoutBSHD,
		&compute.FusedLinearAttentionConfig{
			LogDecay: logDecay.value(), Beta: beta.value(), InitialState: state.value(),
			UseQKL2Norm: true, ReturnFinalState: true,
		})
	out, ok := g.fused(value, err)
	if ok {
		next = g.made(last, nil)
	} else {
		out, next = chunkedDeltaRule(q, k, v, logDecay, beta, state)
	}
	return out, next.slice(0, 0, 1)
}

// chunkedDeltaRule solves the recurrence within each chunk of tokens by matrix
// products, and carries the state only from chunk to chunk.
func chunkedDeltaRule(q, k, v, logDecay, beta, state tensor) (out, next tensor) {
	g := q.g
	rows, length, heads, keySize := v.dim(0), v.dim(1), v.dim(2), k.dim(3)
	chunk := min(length&-length, deltaChunk)
	chunks := length / chunk

	// All tensors become [chunks, rows·heads, chunk, features].
	arrange := func(t tensor) tensor {
		own := t.dim(2)
		t = t.reshape(rows, chunks, chunk, own, 1, -1)
		t = t.broadcast(rows, chunks, chunk, own, heads/own, t.dim(-1)).reshape(rows, chunks, chunk, heads, -1)
		return t.transpose(1, 0, 3, 2, 4).reshape(chunks, rows*heads, chunk, -1)
	}
	unit := func(t tensor) tensor { return t.mul(t.mul(t).sumLast().shift(1e-6).unary(g.fn.Rsqrt)) }
	q, k = arrange(unit(q).scale(1/math.Sqrt(float64(keySize)))), arrange(unit(k))
	v, logDecay, beta = arrange(v), arrange(logDecay), arrange(beta)

	// between[i][j] is the decay after token j up to token i. Its logarithm is
	// summed outright: a difference of running sums would cancel.
	upTo := indicator(g, chunk, func(i, j int) bool { return j <= i })
	before := indicator(g, chunk, func(i, j int) bool { return j < i })
	terms := upTo.mul(logDecay.reshape(chunks, rows*heads, 1, chunk))
	between := dot(terms, -1, before, 0, 0).exp().mul(upTo)
	fromStart := terms.sumLast().exp()
	toEnd := between.slice(2, chunk-1, chunk).reshape(chunks, rows*heads, chunk, 1)

	solve := invertUnitLower(dot(k.mul(beta), -1, k, -1, 2).mul(between).mul(before))
	writes := matmul(solve, v.mul(beta))
	erases := matmul(solve, k.mul(beta.mul(fromStart)))
	within := dot(q, -1, k, -1, 2).mul(between)
	q, k = q.mul(fromStart), k.mul(toEnd)

	outs := make([]tensor, chunks)
	next = state.reshape(1, rows*heads, keySize, -1)
	for c := range outs {
		of := func(t tensor) tensor { return t.slice(0, c, c+1) }
		update := of(writes).sub(matmul(of(erases), next))
		outs[c] = matmul(of(q), next).add(matmul(of(within), update))
		next = next.mul(of(fromStart).slice(2, chunk-1, chunk)).add(dot(of(k), 2, update, 2, 2))
	}
	out = concat(0, outs...).reshape(chunks, rows, heads, chunk, -1).transpose(1, 0, 3, 2, 4)
	return out.reshape(rows, length, heads, -1), next.reshape(state.dims()...)
}

// invertUnitLower inverts I + lower, for strictly lower triangular matrices whose
// size is a power of two. It is block substitution, on diagonal blocks that
// double in size:
//
//	[A 0]⁻¹   [   A⁻¹     0 ]
//	[C D]   = [−D⁻¹CA⁻¹  D⁻¹]
//
// Every step holds only entries of the true inverse. The shorter product
// (I − L)(I + L²)(I + L⁴)… passes through binomial coefficients up to 1e18 when
// keys are alike, and loses every digit.
func invertUnitLower(lower tensor) tensor {
	g, size := lower.g, lower.dim(-1)
	corners := func(block int) tensor {
		return lower.mul(indicator(g, size, func(i, j int) bool { return i/block == j/block+1 && i/block%2 == 1 }))
	}
	inverse := indicator(g, size, func(i, j int) bool { return i == j }).sub(corners(1))
	for block := 2; block < size; block *= 2 {
		inverse = inverse.sub(matmul(inverse, matmul(corners(block), inverse)))
	}
	return inverse
}

func matmul(x, y tensor) tensor { return dot(x, -1, y, -2, x.shape.Rank()-2) }

func indicator(g *graph, size int, holds func(i, j int) bool) tensor {
	return matrix(g, size, size, func(i, j int) float32 {
		if holds(i, j) {
			return 1
		}
		return 0
	})
}
