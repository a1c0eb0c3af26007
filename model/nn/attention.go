package nn

import (
	"math"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
)

// In this file q is [rows, queries, heads, size], and k and v are
// [rows, keys, key heads, size], each key head serving a run of query heads.

const (
	// windowBlock is how many queries of a sliding layer attend at a time.
	windowBlock = 128
	// mostScores bounds, for each head, the scores that plain attention holds.
	mostScores = 1 << 22
	// hiddenScore is finite, so that a padded query that sees no key gives no NaN.
	hiddenScore = -1e30
)

// Attention lets every query see the first lengths[row] keys.
func Attention(q, k, v, lengths Tensor) Tensor {
	if y, ok := kernelAttention(q, k, v, lengths, q.Dim(1)+k.Dim(1)); ok {
		return y
	}
	return attend(q, k, v, lengths, Tensor{})
}

// WindowAttention is Attention among positions at most reach apart. Each block of
// queries meets only the keys near it, so its cost grows linearly.
func WindowAttention(q, k, v, lengths Tensor, reach int) Tensor {
	g, length := q.g, q.Dim(1)
	if length <= reach+1 {
		return Attention(q, k, v, lengths)
	}
	if y, ok := kernelAttention(q, k, v, lengths, reach); ok {
		return y
	}
	var blocks []Tensor
	for start := 0; start < length; start += windowBlock {
		end := min(start+windowBlock, length)
		first, last := max(start-reach, 0), min(end+reach, length)
		near := matrix(g, end-start, last-first, func(i, j int) bool {
			distance := start + i - first - j
			return -reach <= distance && distance <= reach
		})
		left := lengths.sub(g.constant([]int32{int32(first)})).binary(g.fn.Max, g.constant([]int32{0}))
		blocks = append(blocks, attend(q.slice(1, start, end), k.slice(1, first, last), v.slice(1, first, last), left, near))
	}
	return concat(1, blocks...)
}

// attend hides the keys from lengths on, and those that the [queries, keys] mask
// does not show. Either may be missing.
func attend(q, k, v, lengths, mask Tensor) Tensor {
	g := q.g
	q, k, v = q.as(g.half), k.as(g.half), v.as(g.half)
	if y, ok := fusedAttention(q, k, v, lengths, mask); ok {
		return y
	}
	var blocks []Tensor
	step := max(mostScores/k.Dim(1), windowBlock)
	for start := 0; start < q.Dim(1); start += step {
		end, shown := min(start+step, q.Dim(1)), mask
		if mask.exists() {
			shown = mask.slice(0, start, end)
		}
		blocks = append(blocks, plainAttention(q.slice(1, start, end), k, v, lengths, shown))
	}
	return concat(1, blocks...)
}

func fusedAttention(q, k, v, lengths, mask Tensor) (Tensor, bool) {
	g := q.g
	if g.traits.CuDNN && (q.Dim(1) != k.Dim(1) || q.Dim(-1) > 128) {
		return Tensor{}, false
	}
	config := &compute.ScaledDotProductAttentionConfig{Mask: mask.value(), Scale: 1 / math.Sqrt(float64(q.Dim(-1)))}
	if lengths.exists() {
		// Padded queries are computed like the others, which keeps them defined.
		config.QuerySeqLen = g.constant([]int32{int32(q.Dim(1))}).broadcast(q.Dim(0)).value()
		config.KeyValueSeqLen = lengths.value()
	}
	value, _, err := g.fn.FusedScaledDotProductAttention(q.value(), k.value(), v.value(), compute.AttentionAxesLayoutBSHD, config)
	y, ok := g.fused(value, err)
	if !ok {
		return Tensor{}, false
	}
	return y.as(dtypes.Float32), true
}

func plainAttention(q, k, v, lengths, mask Tensor) Tensor {
	g := q.g
	rows, queries, heads, size := q.Dim(0), q.Dim(1), q.Dim(2), q.Dim(3)
	keys, keyHeads := k.Dim(1), k.Dim(2)
	headsFirst := func(t Tensor) Tensor { return t.transpose(0, 2, 1, 3).Reshape(rows, keyHeads, -1, size) }

	scores := dot(headsFirst(q), -1, headsFirst(k), -1, 2).scale(1/math.Sqrt(float64(size))).Reshape(rows, heads, queries, keys)
	if lengths.exists() {
		position := g.tensor(g.fn.Iota(shapes.Make(dtypes.Int32, rows, 1, 1, keys), 3))
		scores = scores.where(position.binary(g.fn.LessThan, lengths.Reshape(rows, 1, 1, 1)), hiddenScore)
	}
	if mask.exists() {
		scores = scores.where(mask, hiddenScore)
	}
	shares := softmax(scores).as(v.shape.DType).Reshape(rows, keyHeads, -1, keys)
	return dot(shares, -1, headsFirst(v), 2, 2).Reshape(rows, heads, queries, size).transpose(0, 2, 1, 3)
}
