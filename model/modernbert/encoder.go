// Package modernbert is the ModernBERT encoder (arXiv:2412.13663):
//
//	x = Norm(embedding)
//	in each layer:  x += Attention(Norm(x))    global in every third, else a sliding window
//	                x += Wo·(GELU(a) ⊙ g)      where a, g = Wi·Norm(x)
//	hidden = Norm(x)
package modernbert

import (
	"fmt"

	"gavel/model/nn"
)

// Encoder turns tokens into one hidden vector each.
type Encoder struct {
	embedding                *nn.Embedding
	embeddingNorm, finalNorm *nn.Stage
	layers                   []*layer
	global, local            *nn.Rotary
}

type layer struct {
	stage    *nn.Stage
	headSize int
	// A sliding layer attends to reach positions on each side.
	sliding bool
	reach   int

	attentionNorm          *nn.Norm // nil in the first layer
	query, key, value, out *nn.Linear
	mlpNorm                *nn.Norm
	up, gate, down         *nn.Linear
}

// New binds an encoder to the tensors under prefix.
func New(loader *nn.Loader, prefix string, c *Config) *Encoder {
	normStage := func(name string) *nn.Stage {
		s := loader.Scope(prefix + name)
		norm := s.LayerNorm("", c.Hidden, c.Epsilon, c.NormBias)
		return s.Stage("norm", func(in []nn.Tensor) []nn.Tensor { return []nn.Tensor{norm.Forward(in[0])} })
	}
	e := &Encoder{
		embedding:     loader.Scope(prefix).Embedding("embeddings.tok_embeddings", c.Vocabulary, c.Hidden),
		embeddingNorm: normStage("embeddings.norm"),
		finalNorm:     normStage("final_norm"),
		global:        nn.NewRotary(c.thetas[fullAttention], c.Hidden/c.Heads),
		local:         nn.NewRotary(c.thetas[slidingAttention], c.Hidden/c.Heads),
	}
	for i, kind := range c.layerTypes {
		s := loader.EncoderLayer(fmt.Sprintf("%slayers.%d.", prefix, i), i, len(c.layerTypes))
		attention := s.Attention()
		d := c.Hidden
		l := &layer{headSize: d / c.Heads, sliding: kind == slidingAttention, reach: c.Window / 2}
		if i > 0 {
			l.attentionNorm = s.LayerNorm("attn_norm", d, c.Epsilon, c.NormBias)
		}
		qkv := attention.Split("attn.Wqkv", d, c.AttentionBias, 1, d, d, d)
		l.query, l.key, l.value = qkv[0], qkv[1], qkv[2]
		l.out = attention.Linear("attn.Wo", d, d, c.AttentionBias)
		l.mlpNorm = s.LayerNorm("mlp_norm", d, c.Epsilon, c.NormBias)
		wi := s.Split("mlp.Wi", d, c.MLPBias, 1, c.Intermediate, c.Intermediate)
		l.up, l.gate = wi[0], wi[1]
		l.down = s.Linear("mlp.Wo", c.Intermediate, d, c.MLPBias)
		l.stage = s.Stage(kind, l.forward)
		e.layers = append(e.layers, l)
	}
	return e
}

// Layout has the position ids and the attention mask of a padded batch whose tokens are
// not read from left to right. Both have a value for each token, row after row.
type Layout struct {
	Positions []int32
	// Groups is the attention mask: tokens of different groups above 0 do not attend to each other.
	Groups []int32
}

// Forward returns [rows, length, hidden] for right-padded rows. lengths has the
// number of tokens in each. layout may be nil.
func (e *Encoder) Forward(p *nn.Pass, ids [][]int32, lengths *nn.Array, length int, layout *Layout) *nn.Array {
	rows := lengths.Dim(0)
	mask := []*nn.Array{lengths}
	var global, local *nn.Array
	if layout == nil {
		global, local = e.global.Table(p, 0, length), e.local.Table(p, 0, length)
	} else {
		global, local = e.global.TableAt(p, layout.Positions), e.local.TableAt(p, layout.Positions)
		mask = append(mask, p.Ints(layout.Positions, rows, length), p.Ints(layout.Groups, rows, length))
	}
	x := e.embeddingNorm.Next(p, e.embedding.Lookup(p, ids, rows, length))
	for _, l := range e.layers {
		angles := global
		if l.sliding {
			angles = local
		}
		x = l.stage.Next(p, x, append([]*nn.Array{angles}, mask...)...)
	}
	return e.finalNorm.Next(p, x)
}

func (l *layer) forward(in []nn.Tensor) []nn.Tensor {
	x, angles, lengths, layout := in[0], in[1], in[2], in[3:]
	x = x.Add(l.attention(x, angles, lengths, layout))
	u := l.mlpNorm.Forward(x)
	x = x.Add(l.down.Forward(nn.GELU(l.up.Forward(u)).Mul(l.gate.Forward(u))))
	return []nn.Tensor{x}
}

func (l *layer) attention(x, angles, lengths nn.Tensor, layout []nn.Tensor) nn.Tensor {
	if l.attentionNorm != nil {
		x = l.attentionNorm.Forward(x)
	}
	q := nn.Rotate(l.query.Forward(x).Heads(l.headSize), angles)
	k := nn.Rotate(l.key.Forward(x).Heads(l.headSize), angles)
	v := l.value.Forward(x).Heads(l.headSize)
	if l.sliding {
		return l.out.Forward(nn.WindowAttention(q, k, v, lengths, l.reach, layout...).MergeHeads())
	}
	return l.out.Forward(nn.Attention(q, k, v, lengths, layout...).MergeHeads())
}
