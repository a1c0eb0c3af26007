package qwen

import (
	"fmt"
	"slices"

	"gavel/model/device"
	"gavel/model/nn"
)

// Backbone reads text a piece at a time.
type Backbone struct {
	config    *Config
	embedding *nn.Embedding
	rotary    *nn.Rotary
	layers    []*nn.Stage
	leave     *nn.Stage
}

// New binds a backbone to the tensors under prefix.
func New(loader *nn.Loader, prefix string, c *Config) *Backbone {
	b := &Backbone{
		config:    c,
		embedding: loader.Scope(prefix).Embedding("embed_tokens", c.Vocabulary, c.Hidden),
		rotary:    nn.NewRotary(c.theta, c.rotaryWidth),
	}
	for i, kind := range c.layerTypes {
		s := loader.DecoderLayer(fmt.Sprintf("%slayers.%d.", prefix, i), i, len(c.layerTypes))
		b.layers = append(b.layers, s.Stage(kind, newLayer(s, c, kind).forward))
	}
	s := loader.Scope(prefix)
	norm := s.RMSNorm("norm", c.Hidden, c.Epsilon, c.normOffset)
	b.leave = s.Stage("norm", func(in []nn.Tensor) []nn.Tensor { return []nn.Tensor{norm.Forward(in[0].Take(in[1]))} })
	return b
}

// State is what the layers remember of the text so far. It stays on the device,
// and never changes, so any number of texts can continue from it. The zero State
// is the start of a text.
type State struct {
	// Tokens is the length of the text so far.
	Tokens int
	// capacity is how many tokens attention's arrays have room for.
	capacity int
	memory   [][]*nn.Array // for each layer
}

// Bytes is the device memory that the state holds.
func (s *State) Bytes() (total int64) {
	s.each(func(a *nn.Array) { total += a.Bytes() })
	return total
}

// Capacity is how many tokens the state has room for.
func (s *State) Capacity() int { return s.capacity }

// Free gives that memory back.
func (s *State) Free() { s.each((*nn.Array).Free) }

func (s *State) each(do func(*nn.Array)) {
	for _, arrays := range s.memory {
		for _, array := range arrays {
			do(array)
		}
	}
}

// Forward reads rows of tokens that each continue from past, and returns the
// hidden vectors [rows, slots, hidden] at the positions that at has, as
// [nn.Tensor.Take] counts them.
func (b *Backbone) Forward(p *nn.Pass, past *State, ids [][]int32, shape device.Shape, at *nn.Array) *nn.Array {
	forget := func(_ int, memory []*nn.Array) {
		for _, array := range memory {
			array.Free()
		}
	}
	return b.leave.Next(p, b.run(p, past, ids, shape, forget), at)
}

// Advance is Forward for one row, and also returns the state after it, which
// outlives the pass: the caller frees it.
func (b *Backbone) Advance(p *nn.Pass, past *State, ids []int32, at *nn.Array) (*nn.Array, *State) {
	shape := device.Shape{Rows: 1, Length: p.Device().Length(len(ids))}
	next := &State{
		Tokens:   past.Tokens + len(ids),
		capacity: max(past.capacity, p.Device().Capacity(past.Tokens+shape.Length)),
		memory:   make([][]*nn.Array, len(b.layers)),
	}
	x := b.run(p, past, [][]int32{ids}, shape, func(layer int, memory []*nn.Array) {
		for i, array := range memory {
			if b.config.layerTypes[layer] == fullAttention {
				var before *nn.Array
				if past.Tokens > 0 {
					before = past.memory[layer][i]
				}
				array = p.Extend(before, array, past.Tokens, next.capacity)
			}
			next.memory[layer] = append(next.memory[layer], array)
		}
	})
	hidden := b.leave.Next(p, x, at)
	next.each((*nn.Array).Keep)
	return hidden, next
}

// run goes through the layers, and hands each one's memory to remember.
func (b *Backbone) run(p *nn.Pass, past *State, ids [][]int32, shape device.Shape, remember func(layer int, memory []*nn.Array)) *nn.Array {
	present := make([]float32, shape.Rows*shape.Length)
	for row, tokens := range ids {
		for i := range tokens {
			present[row*shape.Length+i] = 1
		}
	}
	context := map[string][]*nn.Array{
		fullAttention:   {b.rotary.Table(p, past.Tokens, shape.Length), p.Ints([]int32{int32(past.Tokens)})},
		linearAttention: {p.Floats(present, shape.Rows, shape.Length, 1), p.Ints([]int32{int32(len(ids[0]))})},
	}
	if past.Tokens == 0 && b.config.gated {
		context[linearAttention] = append(context[linearAttention], b.emptyDeltaMemory(p)...)
	}

	x := b.embedding.Lookup(p, ids, shape.Rows, shape.Length)
	for i, layer := range b.layers {
		inputs := append([]*nn.Array{x}, context[b.config.layerTypes[i]]...)
		if past.Tokens > 0 {
			inputs = append(inputs, past.memory[i]...)
		}
		outputs := layer.Run(p, inputs...)
		x.Free()
		x = outputs[0]
		remember(i, outputs[1:])
	}
	return x
}

func (b *Backbone) emptyDeltaMemory(p *nn.Pass) (memory []*nn.Array) {
	for _, dims := range b.config.memory(linearAttention, 0) {
		size := 1
		for _, dim := range dims {
			size *= dim
		}
		memory = append(memory, p.Floats(make([]float32, size), dims...))
	}
	return memory
}

// memory has the dimensions of the arrays in which a kind of layer remembers a text.
func (c *Config) memory(kind string, capacity int) (arrays [][]int) {
	if kind == fullAttention {
		return slices.Repeat([][]int{{1, capacity, c.KeyHeads, c.HeadSize}}, 2)
	}
	for _, channels := range c.deltaChannels() {
		arrays = append(arrays, []int{1, c.ConvWidth - 1, channels})
	}
	return append(arrays, []int{1, c.DeltaValueHeads, c.DeltaKeySize, c.DeltaValueSize})
}
