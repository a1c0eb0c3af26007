package nn

import (
	"slices"

	"gavel/model/internal/ops"
)

// In this file q is [rows, queries, heads, size], and k and v are
// [rows, keys, key heads, size], each key head serving a run of query heads.

// Attention lets every query see the first lengths[row] keys. places is empty, or has each
// token's position, which is less than the rows are long, and its group, both as
// [rows, length]. Groups above 0 do not see each other.
func Attention(q, k, v, lengths Tensor, places ...Tensor) Tensor {
	return WindowAttention(q, k, v, lengths, q.Dim(1)+k.Dim(1), places...)
}

// WindowAttention is Attention among positions at most reach apart.
func WindowAttention(q, k, v, lengths Tensor, reach int, places ...Tensor) Tensor {
	return attend(ops.Attention{Reach: reach}, q, k, v, append([]Tensor{lengths}, places...)...)
}

// CausalAttention lets each token see its own text up to itself, after the past.
// past is empty, or has the keys and the values of earlier tokens, as [1, capacity,
// key heads, size]. order is a [Pack]'s or, where each row is a text, a scalar that
// counts the past's tokens.
func CausalAttention(q, k, v, order Tensor, past []Tensor) Tensor {
	switch {
	case order.isPacked():
		return attend(ops.PackedAttention{}, q, k, v, order, past[0], past[1])
	case len(past) == 0:
		return attend(ops.CausalAttention{}, q, k, v)
	default:
		return attend(ops.CausalAttention{}, q, k, v, order, past[0], past[1])
	}
}

func attend(op ops.Op, q, k, v Tensor, more ...Tensor) Tensor {
	sameSizes := slices.Equal(k.value.Dims, v.value.Dims) && q.Dim(0) == k.Dim(0) && q.Dim(3) == k.Dim(3)
	q.needs(sameSizes && q.Dim(2)%k.Dim(2) == 0, "attention", k, v)
	return q.apply(op, append([]Tensor{k, v}, more...)...)
}

// Extend returns the past, which may be nil, with more written at position at,
// in an array of the given capacity. Both are [1, tokens, key heads, size].
func (p *Pass) Extend(past, more *Array, at, capacity int) *Array {
	inputs := []*Array{more, p.Ints([]int32{int32(at)})}
	if past != nil {
		inputs = append(inputs, past)
	}
	return p.apply(keyOf("extend", capacity), ops.Extend{}, inputs, 1, capacity, more.Dim(2), more.Dim(3))
}
