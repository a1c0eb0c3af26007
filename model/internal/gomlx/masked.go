package gomlx

import "github.com/gomlx/compute"

// layout has the rows' lengths, and each token's position and group.
type layout struct{ lengths, positions, groups tensor }

// maskedAttention is for tokens whose positions are not their indices. Near ones can
// then lie anywhere in the row, so every layer attends to all keys, under an attention mask.
func maskedAttention(q, k, v tensor, at layout, reach int) tensor {
	type key struct {
		positions    compute.Value
		reach, heads int
	}
	g, heads := q.g, q.dim(2)
	visible := g.memoize(key{at.positions.value(), reach, 0}, func() tensor { return at.mask(reach) })
	if g.traits.CuDNN && q.dim(-1) <= cudnnHeadSize && q.dim(1) <= cudnnSpan {
		bias := g.memoize(key{at.positions.value(), reach, heads}, func() tensor { return maskBias(visible, heads) })
		config := compute.ScaledDotProductAttentionConfig{Bias: bias.value()}
		if y, ok := fusedAttention(q.as(g.half), k.as(g.half), v.as(g.half), tensor{}, config); ok {
			return y
		}
	}
	return attend(q, k, v, tensor{}, visible)
}

// mask is [rows, 1, queries, keys]. Padding attends to itself, so that no query is left without a key.
func (p layout) mask(reach int) tensor {
	g, rows, length := p.positions.g, p.positions.dim(0), p.positions.dim(1)
	ofQuery := func(t tensor) tensor { return t.reshape(rows, 1, length, 1).broadcast(rows, 1, length, length) }
	ofKey := func(t tensor) tensor { return t.reshape(rows, 1, 1, length).broadcast(rows, 1, length, length) }
	within := func(t tensor, most int) tensor {
		return ofQuery(t).sub(ofKey(t)).unary(g.fn.Abs).below(g.integer(most + 1))
	}
	index := g.iota(1, rows, length)
	shared := p.groups.below(g.integer(1))
	present := ofKey(index.below(p.lengths.reshape(rows, 1)))
	together := ofQuery(shared).or(ofKey(shared)).or(within(p.groups, 0))
	return present.and(together).and(within(p.positions, reach)).or(within(index, 0))
}
