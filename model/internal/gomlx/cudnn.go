package gomlx

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
)

const (
	// cudnnHeadSize is the widest head that cuDNN takes on an A100.
	cudnnHeadSize = 128
	// cudnnSpan is how many positions of a long sliding layer attend at a time.
	cudnnSpan = 1024
)

// cudnnAttention is windowAttention in the two forms in which go-xla hands it to
// cuDNN: with lengths or with a bias, and with as many queries as keys.
func cudnnAttention(q, k, v, lengths tensor, reach int) (tensor, bool) {
	g, queries, keys := q.g, q.dim(1), k.dim(1)
	if queries > keys || q.dim(-1) > cudnnHeadSize {
		return tensor{}, false
	}
	q, k, v = q.as(g.half), k.as(g.half), v.as(g.half)
	if keys <= reach+1 {
		if queries < keys {
			q = concat(1, q, g.scalar(0).as(g.half).broadcast(q.dim(0), keys-queries, q.dim(2), q.dim(3)))
		}
		y, ok := fusedAttention(q, k, v, lengths, compute.ScaledDotProductAttentionConfig{})
		if !ok {
			return tensor{}, false
		}
		return y.slice(1, 0, queries), true
	}

	// Spans overlap, and each gives the queries whose windows lie within it.
	span := min(max(cudnnSpan, 4*reach), keys)
	var parts []tensor
	for start := 0; start < keys; {
		first := min(max(start-reach, 0), keys-span)
		end := first + span
		of := func(t tensor) tensor { return t.slice(1, first, first+span) }
		bias := windowBias(lengths, q.dim(2), first, span, reach)
		config := compute.ScaledDotProductAttentionConfig{Bias: bias.value()}
		y, ok := fusedAttention(of(q), of(k), of(v), tensor{}, config)
		if !ok {
			return tensor{}, false
		}
		if end < keys {
			end -= reach
		}
		parts = append(parts, y.slice(1, start-first, end-first))
		start = end
	}
	return concat(1, parts...), true
}

// windowBias is [rows, heads, span, span], for the positions from first on. Padding
// sees itself, so that no query is left without a key.
func windowBias(lengths tensor, heads, first, span, reach int) tensor {
	type key struct {
		lengths                   compute.Value
		heads, first, span, reach int
	}
	g, rows := lengths.g, lengths.dim(0)
	return g.memoize(key{lengths.value(), heads, first, span, reach}, func() tensor {
		query, at := g.iota(2, rows, 1, span, span), g.iota(3, rows, 1, span, span)
		distance := query.sub(at).unary(g.fn.Abs)
		inWindow := distance.below(g.integer(reach + 1))
		visible := inWindow.and(at.add(g.integer(first)).below(lengths.reshape(rows, 1, 1, 1)))
		return maskBias(visible.or(distance.below(g.integer(1))), heads)
	})
}

// maskBias turns an attention mask of [rows, 1, queries, keys] into an additive bias for each head.
func maskBias(visible tensor, heads int) tensor {
	// JAX hides a score from cuDNN with these, and says that larger ones meet a bug.
	g := visible.g
	hidden := float32(-1 << 41)
	if g.half == dtypes.Float16 {
		hidden = -1 << 15
	}
	bias := g.scalar(0).broadcast(visible.dims()...).where(visible, hidden)
	return bias.as(g.half).broadcast(visible.dim(0), heads, visible.dim(2), visible.dim(3))
}
