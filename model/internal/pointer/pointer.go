// Package pointer is the head of Kev and of Strands Decider. It compares each option
// with the question's last token:
//
//	h = the backbone's hidden vectors, and their LayerNorm if the head has one
//	logit of an option = key(h at its marker) · query(h at the last token) / √size
package pointer

import (
	"math"
	"slices"

	"gavel/model"
	"gavel/model/internal/qwenrun"
	"gavel/model/nn"
)

// normEpsilon is PyTorch's default.
const normEpsilon = 1e-5

// New binds the linear layers q and k, of size outputs, and if normed the LayerNorm norm.
func New(parts qwenrun.Parts, size int, normed bool) qwenrun.Head {
	s := parts.Scope
	var norm *nn.Norm
	if normed {
		norm = s.LayerNorm("norm", parts.Hidden, normEpsilon, true)
	}
	query := s.Linear("q", parts.Hidden, size, true)
	key := s.Linear("k", parts.Hidden, size, true)
	project := func(in []nn.Tensor) []nn.Tensor {
		h := in[0]
		if norm != nil {
			h = norm.Forward(h)
		}
		return []nn.Tensor{query.Forward(h), key.Forward(h)}
	}
	return qwenrun.Head{Positions: markersAndLast, Project: s.Stage("pointer", project), Logits: logits}
}

func markersAndLast(row model.Row) []int { return append(slices.Clone(row.Markers), len(row.Tokens)-1) }

// logits takes vectors that each hold a query and then a key.
func logits(_ *nn.Pass, _ model.Row, vectors [][]float32) []float32 {
	options := len(vectors) - 1
	size := len(vectors[0]) / 2
	query := vectors[options][:size]
	all := make([]float32, options)
	for option := range all {
		product := qwenrun.Dot(query, vectors[option][size:])
		all[option] = float32(product / math.Sqrt(float64(size)))
	}
	return all
}
