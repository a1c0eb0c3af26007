package gomlx

import (
	"math"

	"github.com/gomlx/compute"
)

const deltaChunk = 64

// deltaRule is the gated delta rule (arXiv:2412.06464), in its chunkwise parallel form
// where the backend has no kernel. next is the first row's recurrent state.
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
		next = g.result(last, nil)
	} else {
		length := q.dim(1)
		chunk := min(length&-length, deltaChunk) // a power of two that divides the length
		next = state
		before := func(int) tensor { return next }
		after := func(_ int, state tensor) { next = state }
		out = solveChunks(q, k, v, logDecay, beta, chunk).scan(before, after)
	}
	return out, next.slice(0, 0, 1)
}

// chunkedDelta is the recurrence solved within each chunk of tokens, by matrix products.
// What is left is to carry the state from chunk to chunk. The tensors are
// [chunks, rows·heads, tokens, features].
type chunkedDelta struct {
	rows int
	// A chunk that starts from S adds kᵀ·update to decay·S, where update is
	// writes − erases·S. Its output is q·S + within·update.
	q, k, writes, erases, within, decay tensor
}

func solveChunks(q, k, v, logDecay, beta tensor, chunk int) chunkedDelta {
	g := q.g
	rows, length, heads, keySize := v.dim(0), v.dim(1), v.dim(2), k.dim(3)
	chunks := length / chunk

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
	upTo := indicator(g, chunk, "up to", func(i, j int) bool { return j <= i })
	before := indicator(g, chunk, "before", func(i, j int) bool { return j < i })
	terms := upTo.mul(logDecay.reshape(chunks, rows*heads, 1, chunk))
	between := dot(terms, -1, before, 0, 0).exp().mul(upTo)
	fromStart := terms.sumLast().exp()
	toEnd := between.slice(2, chunk-1, chunk).reshape(chunks, rows*heads, chunk, 1)

	solve := invertUnitLower(dot(k.mul(beta), -1, k, -1, 2).mul(between).mul(before))
	return chunkedDelta{
		rows: rows, q: q.mul(fromStart), k: k.mul(toEnd),
		writes: matmul(solve, v.mul(beta)), erases: matmul(solve, k.mul(beta.mul(fromStart))),
		within: dot(q, -1, k, -1, 2).mul(between), decay: fromStart.slice(2, chunk-1, chunk),
	}
}

// scan goes through the chunks, and returns the output. before gives the state that
// one starts from, and after takes the state at its end.
func (s chunkedDelta) scan(before func(chunk int) tensor, after func(chunk int, state tensor)) tensor {
	chunks, lanes, tokens := s.q.dim(0), s.q.dim(1), s.q.dim(2)
	starts, updates := make([]tensor, chunks), make([]tensor, chunks)
	for c := range chunks {
		of := func(t tensor) tensor { return t.slice(0, c, c+1) }
		state := before(c)
		starts[c] = state.reshape(1, lanes, s.q.dim(3), -1)
		updates[c] = of(s.writes).sub(matmul(of(s.erases), starts[c]))
		after(c, starts[c].mul(of(s.decay)).add(dot(of(s.k), 2, updates[c], 2, 2)).reshape(state.dims()...))
	}
	out := matmul(s.q, concat(0, starts...)).add(matmul(s.within, concat(0, updates...)))
	heads := lanes / s.rows
	out = out.reshape(chunks, s.rows, heads, tokens, -1).transpose(1, 0, 3, 2, 4)
	return out.reshape(s.rows, chunks*tokens, heads, -1)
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
		inCorner := func(i, j int) bool { return i/block == j/block+1 && i/block%2 == 1 }
		return lower.mul(indicator(g, size, block, inCorner))
	}
	inverse := indicator(g, size, "diagonal", func(i, j int) bool { return i == j }).sub(corners(1))
	for block := 2; block < size; block *= 2 {
		inverse = inverse.sub(matmul(inverse, matmul(corners(block), inverse)))
	}
	return inverse
}

func matmul(x, y tensor) tensor { return dot(x, -1, y, -2, x.shape.Rank()-2) }

// indicator is 1 where a condition holds, and otherwise 0. name stands for the condition.
func indicator(g *graph, size int, name any, holds func(i, j int) bool) tensor {
	return g.memoize([2]any{size, name}, func() tensor {
		return matrix(g, size, size, func(i, j int) float32 {
			if holds(i, j) {
				return 1
			}
			return 0
		})
	})
}
