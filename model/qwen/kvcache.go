package qwen

import (
	"slices"

	"gavel/model/nn"
)

// KVCache is what later tokens need of the text so far: the keys and values of each
// attention layer, and the convolution and recurrent states of each DeltaNet layer.
// It stays on the device and never changes, so any number of texts can continue from
// it. The zero KVCache is the start of a text.
type KVCache struct {
	// Tokens is the length of the text so far.
	Tokens   int
	capacity int
	// layers has each layer's arrays, as cacheDims lists them.
	layers [][]*nn.Array
}

// Capacity is how many tokens the arrays of keys and values can hold.
func (kv *KVCache) Capacity() int { return kv.capacity }

// Bytes is the device memory that the cache holds.
func (kv *KVCache) Bytes() (total int64) {
	kv.each(func(a *nn.Array) { total += a.Bytes() })
	return total
}

// Free gives that memory back.
func (kv *KVCache) Free() { kv.each((*nn.Array).Free) }

func (kv *KVCache) each(do func(*nn.Array)) {
	for _, arrays := range kv.layers {
		for _, array := range arrays {
			do(array)
		}
	}
}

// cacheDims has the dimensions of a layer's cached arrays: the keys and the values, or
// the three convolution states and the recurrent state.
func (c *Config) cacheDims(kind string, capacity int) (arrays [][]int) {
	if kind == fullAttention {
		return slices.Repeat([][]int{{1, capacity, c.KeyHeads, c.HeadSize}}, 2)
	}
	for _, channels := range c.deltaChannels() {
		arrays = append(arrays, []int{1, c.ConvWidth - 1, channels})
	}
	return append(arrays, []int{1, c.DeltaValueHeads, c.DeltaKeySize, c.DeltaValueSize})
}
