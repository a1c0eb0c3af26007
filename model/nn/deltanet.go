package nn

import (
	"math"

	"github.com/gomlx/compute"
)

const deltaChunk = 64

// DeltaRule is the recurrence of Gated DeltaNet (arXiv:2412.06464). With q and k
// at unit length, each head does, for each token:
//
//	S ← exp(logDecay)·S;  S ← S + k·(β(v − Sᵀk))ᵀ;  out = Sᵀq/√keySize
//
// q and k are [rows, length, key heads, key size], v is [rows, length, heads,
// value size], and logDecay and beta are [rows, length, heads]. All rows start
// from state, [1, heads, key size, value size]; next is the first row's last.
// A token whose logDecay and beta are 0 leaves the state alone.
func DeltaRule(q, k, v, logDecay, beta, state Tensor) (out, next Tensor) {
	if out, next, ok := kernelDeltaRule(q, k, v, logDecay, beta, state); ok {
		return out, next
	}
	g := q.g
	state = state.forRows(q.Dim(0))
	value, last, err := g.fn.FusedLinearAttention(q.value(), k.value(), v.value(), compute.AttentionAxesLayoutBSHD,
		&compute.FusedLinearAttentionConfig{
			LogDecay: logDecay.value(), Beta: beta.value(), InitialState: state.value(),
			UseQKL2Norm: true, ReturnFinalState: true,
		})
	out, ok := g.fused(value, err)
	if ok {
		next = g.tensor(last, nil)
	} else {
		out, next = chunkedDeltaRule(q, k, v, logDecay, beta, state)
	}
	return out, next.slice(0, 0, 1)
}

// chunkedDeltaRule solves the recurrence within each chunk of tokens by matrix
// products, and carries the state only from chunk to chunk.
func chunkedDeltaRule(q, k, v, logDecay, beta, state Tensor) (out, next Tensor) {
	g := q.g
	rows, length, heads, keySize := v.Dim(0), v.Dim(1), v.Dim(2), k.Dim(3)
	chunk := min(length&-length, deltaChunk)
	chunks := length / chunk

	// All tensors become [chunks, rows·heads, chunk, features].
	arrange := func(t Tensor) Tensor {
		own := t.Dim(2)
		t = t.Reshape(rows, chunks, chunk, own, 1, -1)
		t = t.broadcast(rows, chunks, chunk, own, heads/own, t.Dim(-1)).Reshape(rows, chunks, chunk, heads, -1)
		return t.transpose(1, 0, 3, 2, 4).Reshape(chunks, rows*heads, chunk, -1)
	}
	unit := func(t Tensor) Tensor { return t.Mul(t.Mul(t).sumLast().shift(1e-6).unary(g.fn.Rsqrt)) }
	q, k = arrange(unit(q).scale(1/math.Sqrt(float64(keySize)))), arrange(unit(k))
	v, logDecay, beta = arrange(v), arrange(logDecay), arrange(beta)

	// between[i][j] is the decay after token j up to token i. Its logarithm is
	// summed outright: a difference of running sums would cancel.
	upTo := indicator(g, chunk, func(i, j int) bool { return j <= i })
	before := indicator(g, chunk, func(i, j int) bool { return j < i })
	terms := upTo.Mul(logDecay.Reshape(chunks, rows*heads, 1, chunk))
	between := dot(terms, -1, before, 0, 0).Exp().Mul(upTo)
	fromStart := terms.sumLast().Exp()
	toEnd := between.slice(2, chunk-1, chunk).Reshape(chunks, rows*heads, chunk, 1)

	solve := invertUnitLower(dot(k.Mul(beta), -1, k, -1, 2).Mul(between).Mul(before))
	writes := matmul(solve, v.Mul(beta))
	erases := matmul(solve, k.Mul(beta.Mul(fromStart)))
	within := dot(q, -1, k, -1, 2).Mul(between)
	q, k = q.Mul(fromStart), k.Mul(toEnd)

	outs := make([]Tensor, chunks)
	next = state.Reshape(1, rows*heads, keySize, -1)
	for c := range outs {
		of := func(t Tensor) Tensor { return t.slice(0, c, c+1) }
		update := of(writes).sub(matmul(of(erases), next))
		outs[c] = matmul(of(q), next).Add(matmul(of(within), update))
		next = next.Mul(of(fromStart).slice(2, chunk-1, chunk)).Add(dot(of(k), 2, update, 2, 2))
	}
	out = concat(0, outs...).Reshape(chunks, rows, heads, chunk, -1).transpose(1, 0, 3, 2, 4)
	return out.Reshape(rows, length, heads, -1), next.Reshape(state.dims()...)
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
func invertUnitLower(lower Tensor) Tensor {
	g, size := lower.g, lower.Dim(-1)
	corners := func(block int) Tensor {
		return lower.Mul(indicator(g, size, func(i, j int) bool { return i/block == j/block+1 && i/block%2 == 1 }))
	}
	inverse := indicator(g, size, func(i, j int) bool { return i == j }).sub(corners(1))
	for block := 2; block < size; block *= 2 {
		inverse = inverse.sub(matmul(inverse, matmul(corners(block), inverse)))
	}
	return inverse
}

func matmul(x, y Tensor) Tensor { return dot(x, -1, y, -2, x.shape.Rank()-2) }

func indicator(g *graph, size int, holds func(i, j int) bool) Tensor {
	return matrix(g, size, size, func(i, j int) float32 {
		if holds(i, j) {
			return 1
		}
		return 0
	})
}
