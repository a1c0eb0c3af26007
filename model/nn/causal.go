package nn

import (
	"slices"

	"github.com/gomlx/compute"
)

// CausalAttention lets each token see its own row up to itself, after the past
// that all rows share. past is empty, or has the keys and the values of earlier
// tokens, as [1, capacity, key heads, size]. mask comes from CausalMask.
func CausalAttention(q, k, v, mask Tensor, past []Tensor) Tensor {
	// Laid end to end, the rows need no copy of the past each.
	chain := func(t Tensor) Tensor { return t.Reshape(1, -1, t.Dim(2), t.Dim(3)) }
	keys, values := chain(k), chain(v)
	if len(past) > 0 {
		keys, values = concat(1, past[0], keys), concat(1, past[1], values)
	}
	return attend(chain(q), keys, values, Tensor{}, mask).Reshape(q.dims()...)
}

// CausalMask is the mask for rows of a padded length, after a past that fills
// the start of its capacity.
func CausalMask(p *Pass, rows, length, past, capacity int) *Array {
	keys := capacity + rows*length
	mask := make([]bool, rows*length*keys)
	for query := range rows * length {
		shown := mask[query*keys:][:keys]
		for key := range past {
			shown[key] = true
		}
		for key := query / length * length; key <= query; key++ {
			shown[capacity+key] = true
		}
	}
	return upload(p, mask, rows*length, keys)
}

// Extend returns the past, which may be nil, with more written at position at,
// in an array of the given capacity. Both are [1, tokens, key heads, size].
func (p *Pass) Extend(past, more *Array, at, capacity int) *Array {
	inputs := []*Array{more, p.Ints([]int32{int32(at)})}
	if past != nil {
		inputs = append(inputs, past)
	}
	return p.run(keyOf("extend", capacity), nil, inputs, func(in []Tensor) []Tensor {
		more, g := in[0], in[0].g
		room, lacking := slices.Clone(in[2:]), capacity
		if len(room) > 0 {
			lacking -= room[0].Dim(1)
		}
		if lacking > 0 {
			room = append(room, g.scalar(0).broadcast(1, lacking, more.Dim(2), more.Dim(3)))
		}
		origin := g.constant([]int32{0}).value()
		return []Tensor{g.tensor(g.fn.DynamicUpdateSlice(concat(1, room...).value(), more.value(), []compute.Value{origin, in[1].value(), origin, origin}))}
	})[0]
}
