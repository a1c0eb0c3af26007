package nn

import (
	"fmt"
	"strings"
	"sync/atomic"

	"gavel/model/internal/ops"
)

// Forward is the arithmetic of a stage.
type Forward func(in []Tensor) []Tensor

// Stage is a part of a model that is compiled as one graph.
//
// A stage for each layer, rather than one graph for the model, lets all layers
// of a kind share what XLA compiled, and lets a pass stop between layers.
type Stage struct {
	forward Forward
	weights []*ops.Weight
	format  ops.Format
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
		signature = append(signature, strings.TrimPrefix(w.Name, s.prefix), w.Dims, w.Format)
	}
	return &Stage{
		forward: forward, weights: *s.weights, format: ops.Format(s.loader.precision),
		kind: keyOf(signature...), identity: keyOf(kind, stages.Add(1)),
	}
}

// Run runs the stage, and returns what its Forward returns.
func (s *Stage) Run(p *Pass, inputs ...*Array) []*Array {
	key, list := s.identity, func() *ops.List { return traced(s.format, s.weights, inputs, s.forward) }
	if p.device.Engine().SharesPrograms() {
		key = s.kind
	}
	var outputs []*Array
	if p.calibrating != nil {
		outputs = p.runCalibrating(key, list(), inputs)
	} else {
		outputs = p.run(key, !s.loaded, inputs, s.weights, list)
	}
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

func keyOf(parts ...any) string { return strings.TrimSpace(fmt.Sprintln(parts...)) }
