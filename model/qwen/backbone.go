package qwen

import (
	"fmt"
	"slices"

	"gavel/model/device"
	"gavel/model/nn"
)

// Backbone turns tokens into hidden vectors.
type Backbone struct {
	config    *Config
	embedding *nn.Embedding
	rotary    *nn.Rotary
	layers    []*nn.Stage
	// final has the last layer's MLP, which only the positions that are read need, and the norm.
	final *nn.Stage
}

// New binds a backbone to the tensors under prefix.
func New(loader *nn.Loader, prefix string, c *Config) *Backbone {
	b := &Backbone{
		config:    c,
		embedding: loader.Scope(prefix).Embedding("embed_tokens", c.Vocabulary, c.Hidden),
		rotary:    nn.NewRotary(c.theta, c.rotaryWidth),
	}
	var last *layer
	for i, kind := range c.layerTypes {
		s := loader.DecoderLayer(fmt.Sprintf("%slayers.%d.", prefix, i), i, c.Layers)
		last = newLayer(s, c, kind)
		forward := last.forward
		if i == c.Layers-1 {
			forward = last.mix
		}
		b.layers = append(b.layers, s.Stage(kind, forward))
	}
	s := loader.Scope(prefix)
	norm := s.RMSNorm("norm", c.Hidden, c.Epsilon, c.normOffset)
	b.final = s.Stage("final", func(in []nn.Tensor) []nn.Tensor {
		x, at := in[0], in[1]
		return []nn.Tensor{norm.Forward(last.mlp(x.Take(at)))}
	})
	return b
}

// Forward runs a padded batch whose rows each continue from past, and keeps no KV cache of
// them. It returns the hidden vectors [rows, slots, hidden] at the positions in at, as
// [nn.Tensor.Take] counts them.
func (b *Backbone) Forward(p *nn.Pass, past *KVCache, ids [][]int32, shape device.Shape, at *nn.Array) *nn.Array {
	discard := func(_ int, cache []*nn.Array) {
		for _, array := range cache {
			array.Free()
		}
	}
	return b.final.Next(p, b.runLayers(p, past, ids, shape, discard), at)
}

// Prefill is Forward for one row, and also returns the KV cache that includes it.
// That outlives the pass: the caller frees it.
func (b *Backbone) Prefill(p *nn.Pass, past *KVCache, ids []int32, at *nn.Array) (*nn.Array, *KVCache) {
	shape := device.Shape{Rows: 1, Length: p.Device().Length(len(ids))}
	next := &KVCache{
		Tokens:   past.Tokens + len(ids),
		capacity: max(past.capacity, p.Device().Capacity(past.Tokens+shape.Length)),
		layers:   make([][]*nn.Array, len(b.layers)),
	}
	store := func(layer int, cache []*nn.Array) {
		for i, array := range cache {
			// Keys and values follow the earlier ones. DeltaNet's states replace theirs.
			if b.config.layerTypes[layer] == fullAttention {
				var earlier *nn.Array
				if past.Tokens > 0 {
					earlier = past.layers[layer][i]
				}
				array = p.Extend(earlier, array, past.Tokens, next.capacity)
			}
			next.layers[layer] = append(next.layers[layer], array)
		}
	}
	x := b.runLayers(p, past, [][]int32{ids}, shape, store)
	hidden := b.final.Next(p, x, at)
	next.each((*nn.Array).Keep)
	return hidden, next
}

// runLayers hands what each layer has for the KV cache to store.
func (b *Backbone) runLayers(
	p *nn.Pass, past *KVCache, ids [][]int32, shape device.Shape, store func(layer int, cache []*nn.Array),
) *nn.Array {
	paddingMask := make([]float32, shape.Rows*shape.Length)
	lengths := slices.Repeat([]int32{1}, shape.Rows) // A row of padding must see some key.
	for row, tokens := range ids {
		lengths[row] = int32(len(tokens))
		for i := range tokens {
			paddingMask[row*shape.Length+i] = 1
		}
	}
	order := p.Ints([]int32{int32(past.Tokens)})
	if b.config.NonCausal {
		order = p.Ints(lengths, shape.Rows)
	}
	mixerInputs := map[string][]*nn.Array{
		fullAttention:   {b.rotary.Table(p, past.Tokens, shape.Length), order},
		linearAttention: {p.Floats(paddingMask, shape.Rows, shape.Length, 1), p.Ints(lengths[:1])},
	}
	if past.Tokens == 0 && b.config.gated {
		mixerInputs[linearAttention] = append(mixerInputs[linearAttention], b.initialDeltaStates(p)...)
	}

	x := b.embedding.Lookup(p, ids, shape.Rows, shape.Length)
	for i, layer := range b.layers {
		inputs := append([]*nn.Array{x}, mixerInputs[b.config.layerTypes[i]]...)
		if past.Tokens > 0 {
			inputs = append(inputs, past.layers[i]...)
		}
		outputs := layer.Run(p, inputs...)
		x.Free()
		x = outputs[0]
		store(i, outputs[1:])
	}
	return x
}

// initialDeltaStates are the zeros from which DeltaNet starts a text.
func (b *Backbone) initialDeltaStates(p *nn.Pass) (states []*nn.Array) {
	for _, dims := range b.config.cacheDims(linearAttention, 0) {
		size := 1
		for _, dim := range dims {
			size *= dim
		}
		states = append(states, p.Floats(make([]float32, size), dims...))
	}
	return states
}
