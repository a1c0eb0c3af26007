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

// forward returns [rows, length, hidden], flat. The batch may be larger than ids.
func (e *encoder) forward(p *nn.Pass, ids [][]int32, shape device.Shape) []float32 {
	counts := slices.Repeat([]int32{1}, shape.Rows)
	for r, row := range ids {
		counts[r] = int32(len(row))
	}
	places := make([]int32, slices.Max(counts))
	for i := range places {
		places[i] = int32(i)
	}
	lengths := p.Ints(counts, shape.Rows)
	tokens := e.tokens.Lookup(p, ids, shape.Rows, shape.Length)
	segment := e.segments.Lookup(p, [][]int32{{0}}, 1, 1)
	positions := e.positions.Lookup(p, [][]int32{places}, 1, shape.Length)
	x := e.enter.Next(p, tokens, segment, positions)
	for _, l := range e.layers {
		x = l.Next(p, x, lengths)
	}
	return p.Read(x)
}

func (l *layer) forward(in []nn.Tensor) []nn.Tensor {
	x, lengths := in[0], in[1]
	q := l.query.Forward(x).Heads(l.headSize)
	k := l.key.Forward(x).Heads(l.headSize)
	v := l.value.Forward(x).Heads(l.headSize)
	x = l.attentionNorm.Forward(x.Add(l.out.Forward(nn.Attention(q, k, v, lengths).MergeHeads())))
	x = l.mlpNorm.Forward(x.Add(l.down.Forward(nn.GELU(l.up.Forward(x)))))
	return []nn.Tensor{x}
}
