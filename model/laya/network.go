package laya

import (
	"fmt"
	"slices"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/modernbert"
	"gavel/model/nn"
)

const (
	headSize    = 64
	normEpsilon = 1e-5
)

// typeIndex is the order of type_emb's rows and of the config's temperatures.
var typeIndex = map[model.Type]int32{model.Choice: 0, model.Score: 1, model.Noul: 2}

// network is all of Laya's arithmetic:
//
//	h = ModernBERT(row) + the embedding of the question's type
//	in each head layer:  h += Attention(Norm(h));  h += Linear(ReLU(Linear(Norm(h))))
//	logit of an option = Linear(GELU(Linear(Norm(h at its marker))))
type network struct {
	encoder *modernbert.Encoder
	types   *nn.Embedding
	addType *nn.Stage
	head    []*nn.Stage
	scorer  *nn.Stage
	// parallel is the option layout of parallel.go.
	parallel bool
}

type headLayer struct {
	headSize               int
	attentionNorm, mlpNorm *nn.Norm
	query, key, value, out *nn.Linear
	up, down               *nn.Linear
}

type scorer struct {
	norm        *nn.Norm
	hidden, out *nn.Linear
}

func newNetwork(loader *nn.Loader, encoder *modernbert.Config, c *config) *network {
	d := encoder.Hidden
	n := &network{
		parallel: c.parallel(),
		encoder:  modernbert.New(loader, "encoder.", encoder),
		types:    loader.Scope("").Embedding("type_emb", len(typeIndex), d),
		addType: loader.Scope("").Stage("type", func(in []nn.Tensor) []nn.Tensor {
			return []nn.Tensor{in[0].Add(in[1])}
		}),
	}
	for i := range c.HeadLayers {
		s := loader.Scope(fmt.Sprintf("head.layers.%d.", i))
		qkv := s.Split("self_attn.in_proj_", d, true, 1, d, d, d)
		l := &headLayer{
			headSize:      d / max(1, d/headSize),
			attentionNorm: s.LayerNorm("norm1", d, normEpsilon, true),
			query:         qkv[0], key: qkv[1], value: qkv[2],
			out:     s.Linear("self_attn.out_proj", d, d, true),
			mlpNorm: s.LayerNorm("norm2", d, normEpsilon, true),
			up:      s.Linear("linear1", d, 4*d, true),
			down:    s.Linear("linear2", 4*d, d, true),
		}
		n.head = append(n.head, s.Stage("head", l.forward))
	}
	s := loader.Scope("scorer.").FP32()
	last := &scorer{s.LayerNorm("0", d, normEpsilon, true), s.Linear("1", d, d, true), s.Linear("3", d, 1, true)}
	n.scorer = s.Stage("scorer", last.forward)
	return n
}

// forward returns each row's logits. The batch may be larger than rows.
func (n *network) forward(p *nn.Pass, rows []model.Row, shape device.Shape) [][]float32 {
	ids := make([][]int32, len(rows))
	kinds := make([][]int32, len(rows))
	positions := make([][]int, len(rows))
	counts := slices.Repeat([]int32{1}, shape.Rows)
	for r, row := range rows {
		ids[r] = row.Tokens
		kinds[r] = []int32{typeIndex[row.Type]}
		positions[r] = row.Markers
		counts[r] = int32(len(row.Tokens))
	}
	lengths := p.Ints(counts, shape.Rows)
	markers := p.Positions(positions, shape)

	var layout *modernbert.Layout
	if n.parallel {
		layout = parallelLayout(rows, shape)
	}
	h := n.encoder.Forward(p, ids, lengths, shape.Length, layout)
	h = n.addType.Next(p, h, n.types.Lookup(p, kinds, shape.Rows, 1))
	if len(n.head) == 0 {
		h = n.scorer.Next(p, h, markers)
	} else {
		last := len(n.head) - 1
		for _, layer := range n.head[:last] {
			h = layer.Next(p, h, lengths)
		}
		h = n.scorer.Next(p, n.head[last].Next(p, h, lengths, markers))
	}

	flat := p.Read(h)
	logits := make([][]float32, len(rows))
	for r, row := range rows {
		logits[r] = flat[r*markers.Dim(1):][:len(row.Markers)]
	}
	return logits
}

// forward takes h and the rows' lengths. The last layer also gets the markers,
// and computes only there, since nothing else is read.
func (l *headLayer) forward(in []nn.Tensor) []nn.Tensor {
	h, lengths := in[0], in[1]
	u := l.attentionNorm.Forward(h)
	k := l.key.Forward(u).Heads(l.headSize)
	v := l.value.Forward(u).Heads(l.headSize)
	if len(in) > 2 {
		h, u = h.Take(in[2]), u.Take(in[2])
	}
	q := l.query.Forward(u).Heads(l.headSize)
	h = h.Add(l.out.Forward(nn.Attention(q, k, v, lengths).MergeHeads()))
	h = h.Add(l.down.Forward(nn.ReLU(l.up.Forward(l.mlpNorm.Forward(h)))))
	return []nn.Tensor{h}
}

// forward takes h at the markers, or all of h and the markers.
func (s *scorer) forward(in []nn.Tensor) []nn.Tensor {
	h := in[0]
	if len(in) > 1 {
		h = h.Take(in[1])
	}
	return []nn.Tensor{s.out.Forward(nn.GELU(s.hidden.Forward(s.norm.Forward(h))))}
}
