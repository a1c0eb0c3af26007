package pointer

import (
	"math"
	"slices"

	"gavel/model"
	"gavel/model/nn"
	"gavel/model/qwen"
)

// prefillChunk is the most tokens of one text that the backbone takes at a time. Chunked
// prefill keeps the memory of a long text linear in its length.
const prefillChunk = 512

// normEpsilon is PyTorch's default.
const normEpsilon = 1e-5

// network is all of the arithmetic:
//
//	h = Qwen(state, then one question), and its LayerNorm if the head has one
//	logit of an option = key(h at its marker) · query(h at the last token) / √size
type network struct {
	backbone *qwen.Backbone
	pointer  *nn.Stage
	size     int
}

func newNetwork(loader *nn.Loader, root string, backbone *qwen.Config, head Head) *network {
	s := loader.Scope(head.prefix()).FP32()
	size := head.Size
	var norm *nn.Norm
	if head.Normed {
		norm = s.LayerNorm("norm", backbone.Hidden, normEpsilon, true)
	}
	query := s.Linear("q", backbone.Hidden, size, true)
	key := s.Linear("k", backbone.Hidden, size, true)
	return &network{
		backbone: qwen.New(loader, root, backbone),
		pointer: s.Stage("pointer", func(in []nn.Tensor) []nn.Tensor {
			h := in[0]
			if norm != nil {
				h = norm.Forward(h)
			}
			return []nn.Tensor{query.Forward(h), key.Forward(h)}
		}),
		size: size,
	}
}

// projections has the pointer head's query and key at each of some positions.
type projections struct {
	queries, keys []float32
	// size is the length of one query or key.
	size int
}

func (n *network) project(p *nn.Pass, hidden *nn.Array) projections {
	outputs := n.pointer.Run(p, hidden)
	return projections{p.Read(outputs[0]), p.Read(outputs[1]), n.size}
}

// slice returns count positions, from first on.
func (v projections) slice(first, count int) projections {
	start, end := first*v.size, (first+count)*v.size
	return projections{v.queries[start:end], v.keys[start:end], v.size}
}

func (v *projections) append(more projections) {
	v.queries = append(v.queries, more.queries...)
	v.keys = append(v.keys, more.keys...)
	v.size = more.size
}

// scoredPositions are those of a row that the head reads: the markers, and the last token.
func scoredPositions(row model.Row) []int {
	return append(slices.Clone(row.Markers), len(row.Tokens)-1)
}

// logits needs the projections at a row's scoredPositions, and no others.
func (v projections) logits() []float32 {
	options := len(v.keys)/v.size - 1
	query := v.slice(options, 1).queries
	logits := make([]float32, options)
	for option := range logits {
		var product float64
		for i, k := range v.slice(option, 1).keys {
			product += float64(query[i]) * float64(k)
		}
		logits[option] = float32(product / math.Sqrt(float64(v.size)))
	}
	return logits
}

// logitsOf needs the projections at all of a row's tokens.
func (v projections) logitsOf(row model.Row) []float32 {
	var scored projections
	for _, position := range scoredPositions(row) {
		scored.append(v.slice(position, 1))
	}
	return scored.logits()
}
