package nn

import (
	"fmt"
	"strings"
	"sync/atomic"

	"gavel/model/device"
)

// Forward is the arithmetic of a stage.
type Forward func(in []Tensor) []Tensor

// Stage is a part of a model that is compiled as one graph.
//
// A stage for each layer, rather than one graph for the model, lets all layers
// of a kind share what XLA compiled, and lets a pass stop between layers.
type Stage struct {
	forward   Forward
	weights   []*weight
	precision device.Precision
	// kind is equal for stages that differ only in their weights' values, and
	// identity for no two.
	kind, identity string
	loaded         bool
}

var stages atomic.Int64

// Stage makes a stage of the weights bound in the scope. Stages of one kind and
// with weights of the same names and shapes must do the same arithmetic.
func (s *Scope) Stage(kind string, forward Forward) *Stage {
	s.loader.stages++
	signature := []any{kind, s.loader.precision}
	for _, w := range *s.weights {
		signature = append(signature, w.name, w.shape)
	}
	return &Stage{
		forward: forward, weights: *s.weights, precision: s.loader.precision,
		kind: keyOf(signature...), identity: keyOf(kind, stages.Add(1)),
	}
}

// Run runs the stage, and returns what its Forward returns.
func (s *Stage) Run(p *Pass, inputs ...*Array) []*Array {
	key := s.kind
	if p.device.Traits().ConstantWeights {
		key = s.identity
	}
	outputs := p.run(key, s, inputs, s.forward)
	if !s.loaded && !p.dry {
		s.loaded = true
		if p.onLoad != nil {
			p.onLoad()
		}
	}
	return outputs
}

// Next runs a stage that turns x into one array, and frees x.
func (s *Stage) Next(p *Pass, x *Array, more ...*Array) *Array {
	defer x.Free()
	return s.Run(p, append([]*Array{x}, more...)...)[0]
}

// compile traces forward for the inputs' shapes. stage is nil if it has no weights.
func compile(dev *device.Device, name string, stage *Stage, inputs []*Array, forward Forward) *program {
	g := newGraph(dev, name)
	in := make([]Tensor, len(inputs))
	for i, input := range inputs {
		in[i] = g.input(input.shape, input.scratch != nil)
	}
	if stage != nil {
		g.precision = stage.precision
	}
	if stage != nil && g.traits.HalfAttention {
		g.half = floatType(stage.precision)
	}
	if stage != nil && !g.traits.ConstantWeights {
		for _, w := range stage.weights {
			g.weights[w] = g.input(w.shape, false)
		}
	}
	return g.finish(forward(in))
}

func keyOf(parts ...any) string { return strings.TrimSpace(fmt.Sprintln(parts...)) }
