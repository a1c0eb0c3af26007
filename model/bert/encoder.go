// Package bert turns sentences into vectors with a BERT encoder (arXiv:1810.04805)
// in the layout of sentence-transformers:
//
//	x = Norm(embedding of the token + of its position + of the first segment)
//	in each layer:  x = Norm(x + Attention(x))
//	                x = Norm(x + Linear(GELU(Linear(x))))
//	vector = the mean of x, or its first position, scaled to length 1
package bert

import (
	"fmt"
	"slices"

	"gavel/model/device"
	"gavel/model/nn"
)

type encoder struct {
	tokens, positions, segments *nn.Embedding
	enter                       *nn.Stage
	layers                      []*nn.Stage
}

type layer struct {
	headSize               int
	query, key, value, out *nn.Linear
	up, down               *nn.Linear
	attentionNorm, mlpNorm *nn.Norm
}

func newEncoder(loader *nn.Loader, c config) *encoder {
	s, d := loader.Scope("embeddings."), c.Hidden
	norm := s.LayerNorm("LayerNorm", d, c.Epsilon, true)
	e := &encoder{
		tokens:    s.Embedding("word_embeddings", c.Vocabulary, d),
		positions: s.Embedding("position_embeddings", c.Positions, d),
		segments:  s.Embedding("token_type_embeddings", c.Segments, d),
		enter: s.Stage("bert embeddings", func(in []nn.Tensor) []nn.Tensor {
			return []nn.Tensor{norm.Forward(in[0].Add(in[1]).Add(in[2]))}
		}),
	}
	for i := range c.Layers {
		s := loader.EncoderLayer(fmt.Sprintf("encoder.layer.%d.", i), i, c.Layers)
		l := &layer{
			headSize:      d / c.Heads,
			query:         s.Linear("attention.self.query", d, d, true),
			key:           s.Linear("attention.self.key", d, d, true),
			value:         s.Linear("attention.self.value", d, d, true),
			out:           s.Linear("attention.output.dense", d, d, true),
			attentionNorm: s.LayerNorm("attention.output.LayerNorm", d, c.Epsilon, true),
			up:            s.Linear("intermediate.dense", d, c.Intermediate, true),
			down:          s.Linear("output.dense", c.Intermediate, d, true),
			mlpNorm:       s.LayerNorm("output.LayerNorm", d, c.Epsilon, true),
		}
		e.layers = append(e.layers, s.Stage("bert layer", l.forward))
	}
	return e
}

// pack is one row of a batch: the tokens of some texts, end to end. No text sees another.
type pack struct {
	tokens, positions []int32
	// groups numbers each token's text, from 1.
	groups []int32
	texts  int32
}

func (k *pack) add(tokens []int32) {
	k.texts++
	k.tokens = append(k.tokens, tokens...)
	for position := range tokens {
		k.positions = append(k.positions, int32(position))
		k.groups = append(k.groups, k.texts)
	}
}

// forward returns [rows, length, hidden], flat. The batch may be larger than packs.
func (e *encoder) forward(p *nn.Pass, packs []pack, shape device.Shape) []float32 {
	var tokens, positions [][]int32
	lengths, isPacked := slices.Repeat([]int32{1}, shape.Rows), false
	for r, k := range packs {
		tokens = append(tokens, k.tokens)
		positions = append(positions, k.positions)
		lengths[r] = int32(len(k.tokens))
		isPacked = isPacked || k.texts > 1
	}
	mask := []*nn.Array{p.Ints(lengths, shape.Rows)}
	if isPacked {
		places, groups := make([]int32, shape.Rows*shape.Length), make([]int32, shape.Rows*shape.Length)
		for r, k := range packs {
			copy(places[r*shape.Length:], k.positions)
			copy(groups[r*shape.Length:], k.groups)
		}
		mask = append(mask, p.Ints(places, shape.Rows, shape.Length), p.Ints(groups, shape.Rows, shape.Length))
	}

	x := e.tokens.Lookup(p, tokens, shape.Rows, shape.Length)
	segment := e.segments.Lookup(p, [][]int32{{0}}, 1, 1)
	x = e.enter.Next(p, x, segment, e.positions.Lookup(p, positions, shape.Rows, shape.Length))
	for _, l := range e.layers {
		x = l.Next(p, x, mask...)
	}
	return p.Read(x)
}

// forward takes x, the rows' lengths and, if rows have several texts, the tokens' positions and groups.
func (l *layer) forward(in []nn.Tensor) []nn.Tensor {
	x, lengths, places := in[0], in[1], in[2:]
	q := l.query.Forward(x).Heads(l.headSize)
	k := l.key.Forward(x).Heads(l.headSize)
	v := l.value.Forward(x).Heads(l.headSize)
	x = l.attentionNorm.Forward(x.Add(l.out.Forward(nn.Attention(q, k, v, lengths, places...).MergeHeads())))
	x = l.mlpNorm.Forward(x.Add(l.down.Forward(nn.GELU(l.up.Forward(x)))))
	return []nn.Tensor{x}
}
