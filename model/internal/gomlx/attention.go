package gomlx

import (
	"math"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
)

// In this file q is [rows, queries, heads, size], and k and v are
// [rows, keys, key heads, size], each key head serving a run of query heads (GQA).

const (
	// windowBlock is how many queries of a sliding layer attend at a time.
	windowBlock = 128
	// maxScores bounds, for each head, the scores that plain attention holds.
	maxScores = 1 << 22
	// maskedScore is finite, so that a padded query that sees no key gives no NaN.
	maskedScore = -1e30
)

// windowAttention is sliding-window attention. Each block of queries attends only to
// the keys near it, so its cost grows linearly.
func windowAttention(q, k, v, lengths tensor, reach int) tensor {
	g, length := q.g, q.dim(1)
	if g.traits.CuDNN {
		if y, ok := cudnnAttention(q, k, v, lengths, reach); ok {
			return y
		}
	}
	if max(length, k.dim(1)) <= reach+1 {
		return attend(q, k, v, lengths, tensor{})
	}
	var blocks []tensor
	for start := 0; start < length; start += windowBlock {
		end := min(start+windowBlock, length)
		first, last := max(start-reach, 0), min(end+reach, length)
		type window struct{ queries, keys, lead, reach int }
		near := g.memoize(window{end - start, last - first, start - first, reach}, func() tensor {
			return matrix(g, end-start, last-first, func(i, j int) bool {
				distance := start + i - first - j
				return -reach <= distance && distance <= reach
			})
		})
		left := lengths.sub(g.integer(first)).binary(g.fn.Max, g.integer(0))
		keys, values := k.slice(1, first, last), v.slice(1, first, last)
		blocks = append(blocks, attend(q.slice(1, start, end), keys, values, left, near))
	}
	return concat(1, blocks...)
}

// causalAttention lays the rows end to end, so that they share one copy of the KV
// cache. past is empty, or that cache's number of tokens, its keys and its values.
func causalAttention(q, k, v tensor, past []tensor) tensor {
	g, length := q.g, q.dim(1)
	chain := func(t tensor) tensor { return t.reshape(1, -1, t.dim(2), t.dim(3)) }
	keys, values := chain(k), chain(v)
	capacity := 0
	if len(past) > 0 {
		keys, values = concat(1, past[1], keys), concat(1, past[2], values)
		capacity = past[1].dim(1)
	}
	first, own := make([]int32, q.dim(0)*length), make([]int32, q.dim(0)*length)
	for query := range own {
		first[query], own[query] = int32(capacity+query/length*length), int32(capacity+query)
	}
	key := g.iota(1, len(own), keys.dim(1))
	fromRowStart := key.binary(g.fn.GreaterOrEqual, g.constant(first, len(own), 1))
	mask := fromRowStart.and(key.binary(g.fn.LessOrEqual, g.constant(own, len(own), 1)))
	if len(past) > 0 {
		mask = mask.or(key.below(past[0]))
	}
	return attend(chain(q), keys, values, tensor{}, mask).reshape(q.dims()...)
}

// extend appends to a KV cache: it grows past, which may be missing, to a capacity, and
// writes more into it at a position.
func extend(more, at tensor, past []tensor, capacity int) tensor {
	g := more.g
	parts := slices.Clone(past)
	padding := capacity
	if len(past) > 0 {
		padding -= past[0].dim(1)
	}
	if padding > 0 {
		parts = append(parts, g.scalar(0).broadcast(1, padding, more.dim(2), more.dim(3)))
	}
	origin := g.integer(0).value()
	start := []compute.Value{origin, at.value(), origin, origin}
	return g.result(g.fn.DynamicUpdateSlice(concat(1, parts...).value(), more.value(), start))
}

// attend ignores the keys from lengths on, and those where the attention mask is false.
// That is [queries, keys] or [rows, 1, queries, keys]. Either may be missing.
func attend(q, k, v, lengths, mask tensor) tensor {
	g := q.g
	q, k, v = q.as(g.half), k.as(g.half), v.as(g.half)
	if !g.traits.CuDNN {
		if y, ok := fusedAttention(q, k, v, lengths, compute.ScaledDotProductAttentionConfig{Mask: mask.value()}); ok {
			return y
		}
	}
	var blocks []tensor
	step := max(maxScores/k.dim(1), windowBlock)
	for start := 0; start < q.dim(1); start += step {
		end := min(start+step, q.dim(1))
		visible := mask
		if mask.exists() {
			visible = mask.slice(-2, start, end)
		}
		blocks = append(blocks, plainAttention(q.slice(1, start, end), k, v, lengths, visible))
	}
	return concat(1, blocks...)
}

func fusedAttention(q, k, v, lengths tensor, config compute.ScaledDotProductAttentionConfig) (tensor, bool) {
	g := q.g
	config.Scale = 1 / math.Sqrt(float64(q.dim(-1)))
	if lengths.exists() {
		// Padded queries are computed like the others, which keeps them defined.
		config.QuerySeqLen = g.integer(q.dim(1)).broadcast(q.dim(0)).value()
		config.KeyValueSeqLen = lengths.value()
	}
	value, _, err := g.fn.FusedScaledDotProductAttention(
		q.value(), k.value(), v.value(), compute.AttentionAxesLayoutBSHD, &config)
	y, ok := g.fused(value, err)
	if !ok {
		return tensor{}, false
	}
	return y.as(dtypes.Float32), true
}

func plainAttention(q, k, v, lengths, mask tensor) tensor {
	g := q.g
	rows, queries, heads, size := q.dim(0), q.dim(1), q.dim(2), q.dim(3)
	keys, keyHeads := k.dim(1), k.dim(2)
	headsFirst := func(t tensor) tensor { return t.transpose(0, 2, 1, 3).reshape(rows, keyHeads, -1, size) }

	scores := dot(headsFirst(q), -1, headsFirst(k), -1, 2).scale(1 / math.Sqrt(float64(size)))
	scores = scores.reshape(rows, heads, queries, keys)
	if lengths.exists() {
		scores = scores.where(g.iota(3, rows, 1, 1, keys).below(lengths.reshape(rows, 1, 1, 1)), maskedScore)
	}
	if mask.exists() {
		scores = scores.where(mask, maskedScore)
	}
	weights := softmax(scores).as(v.shape.DType).reshape(rows, keyHeads, -1, keys)
	return dot(weights, -1, headsFirst(v), 2, 2).reshape(rows, heads, queries, size).transpose(0, 2, 1, 3)
}
