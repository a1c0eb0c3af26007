package qwen

import "gavel/model/nn"

// ForwardPack runs a ragged batch, whose first text continues from past. It returns the
// hidden vectors at the positions in at, and the KV cache after the pack's last stem,
// of the given capacity. The caller frees that cache.
//
// An empty past is passed as zeros, so that one graph serves a pack with a past and
// one without.
func (b *Backbone) ForwardPack(
	p *nn.Pass, past *KVCache, pack *nn.Pack, capacity int, at *nn.Array,
) (*nn.Array, *KVCache) {
	c := b.config
	pastCapacity := past.capacity
	if past.Tokens == 0 {
		pastCapacity = capacity
	}
	convHistory := 0
	if c.gated {
		convHistory = c.ConvWidth - 1
	}
	order := pack.Order(p, convHistory)
	slotMapping := pack.SlotMapping(p, pastCapacity, capacity)
	mixerInput := map[string]*nn.Array{
		fullAttention:   b.rotary.TableAt(p, pack.Positions),
		linearAttention: pack.PaddingMask(p, order),
	}

	next := &KVCache{Tokens: pack.CachedTokens, capacity: capacity}
	x := b.embedding.Lookup(p, [][]int32{pack.IDs}, 1, len(pack.IDs))
	for i, layer := range b.layers {
		kind := c.layerTypes[i]
		var earlier []*nn.Array
		if past.Tokens > 0 {
			earlier = past.layers[i]
		} else {
			for _, dims := range c.cacheDims(kind, pastCapacity) {
				earlier = append(earlier, p.Zeros(dims...))
			}
		}
		outputs := layer.Run(p, append([]*nn.Array{x, mixerInput[kind], order}, earlier...)...)
		x = outputs[0]
		cache := outputs[1:]
		if kind == fullAttention {
			keys := p.Splice(earlier[0], cache[0], slotMapping)
			values := p.Splice(earlier[1], cache[1], slotMapping)
			cache = []*nn.Array{keys, values}
		}
		next.layers = append(next.layers, cache)
	}
	for _, array := range mixerInput {
		array.Free()
	}
	hidden := b.final.Next(p, x, at)
	next.each((*nn.Array).Keep)
	return hidden, next
}
