package gomlx

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"gavel/model/internal/ops"
)

// These operations work on a ragged batch: a pack, as package ops describes it and its order.

// column is one column of an order, as [chunks, 1, 1].
func column(order tensor, number int) tensor {
	return order.slice(0, 0, order.dim(0)-1).slice(1, number, number+1).reshape(-1, 1, 1)
}

// present is the padding mask: 1 at a token, and 0 at padding.
func present(order tensor) tensor {
	return order.g.iota(1, order.dim(0)-1, ops.Chunk, 1).below(column(order, ops.ChunkTokens)).as(dtypes.Float32)
}

// splice gathers tokens from past followed by more, both [1, tokens, …], and returns
// [places…, width]. A place that is ops.Nowhere gets zeros.
func splice(past, more, places tensor) tensor {
	g, width := past.g, past.shape.Size()/past.dim(1)
	from := func(x, at tensor) tensor {
		return x.reshape(-1, width).take(at.binary(g.fn.Max, g.integer(0)).binary(g.fn.Min, g.integer(x.dim(1)-1)))
	}
	each, split := places.reshape(places.dim(0), places.dim(1), 1), g.integer(past.dim(1))
	gathered := choose(each.below(split), from(past, places), from(more, places.sub(split)))
	return gathered.where(g.integer(ops.Nowhere).below(each), 0)
}

func packedAttention(q, k, v, order, pastK, pastV tensor) tensor {
	type key struct {
		order    compute.Value
		capacity int
	}
	g, length, capacity := q.g, q.dim(1), pastK.dim(1)
	mask := g.memoize(key{order.value(), capacity}, func() tensor {
		chunks := length / ops.Chunk
		query := g.iota(0, length).reshape(chunks, ops.Chunk, 1)
		// The KV cache lies before the pack's first token.
		inBoth := g.iota(2, chunks, ops.Chunk, capacity+length)
		at := inBoth.sub(g.integer(capacity))
		between := func(start, end tensor) tensor { return at.binary(g.fn.GreaterOrEqual, start).and(at.below(end)) }
		own := between(column(order, ops.OwnStart), query.add(g.integer(1)))
		stem := between(column(order, ops.StemStart), column(order, ops.StemEnd))
		return own.or(stem).or(inBoth.below(column(order, ops.PastTokens))).reshape(length, -1)
	})
	return attend(q, concat(1, pastK, k), concat(1, pastV, v), tensor{}, mask)
}

// packedConv filters each chunk as a row with a history of its own.
func packedConv(x, history, order, taps tensor) (y, next tensor) {
	chunks := order.dim(0) - 1
	histories := splice(history, x, order.slice(1, ops.History, order.dim(1)))
	y = filter(concat(1, histories.slice(0, 0, chunks), x.reshape(chunks, ops.Chunk, -1)), taps)
	return y, histories.slice(0, chunks, chunks+1)
}

func packedDeltaRule(q, k, v, logDecay, beta, past, order tensor) (out, next tensor) {
	g := q.g
	is := func(chunk, number, value int) tensor {
		type key struct {
			order                compute.Value
			chunk, number, value int
		}
		return g.memoize(key{order.value(), chunk, number, value}, func() tensor {
			return column(order, number).slice(0, chunk, chunk+1).reshape().binary(g.fn.Equal, g.integer(value))
		})
	}
	state, stem := past, past
	before := func(chunk int) tensor {
		continues := is(chunk, ops.Follows, ops.FollowsChunk)
		return choose(continues, state, stem.where(is(chunk, ops.Follows, ops.FollowsStem), 0))
	}
	after := func(chunk int, end tensor) {
		state = end
		stem = choose(is(chunk, ops.InStem, 1), end, stem)
	}
	out = solveChunks(q, k, v, logDecay, beta, ops.Chunk).scan(before, after)
	return out, stem
}
