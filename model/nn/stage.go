package nn

import (
	"fmt"
	"strings"
	"sync/atomic"

	"gavel/model/internal/ops"
)

// Forward is the arithmetic of a stage.
type Forward func(in []Tensor) []Tensor

// Stage is a part of a model that is traced as one list. On the CPU a pass can stop
// between stages, and a load holds at most one of them twice.
type Stage struct {
	forward Forward
	format  ops.Format
	key     string
	loaded  bool
}

var keys atomic.Int64

// newKey starts with a name, and equals no other.
func newKey(name string) string { return keyOf(name, keys.Add(1)) }

// Stage makes a stage of the weights bound in the scope.
func (s *Scope) Stage(name string, forward Forward) *Stage {
	s.loader.stages++
	return &Stage{forward: forward, format: ops.Format(s.loader.policy.base), key: newKey(name)}
}

// Run runs the stage, and returns what its Forward returns.
func (s *Stage) Run(p *Pass, inputs ...*Array) (outputs []*Array) {
	list, first := func() *ops.List { return traced(s.format, inputs, s.forward) }, !p.dry && !s.loaded
	if p.calibrating != nil {
		outputs = p.runCalibrating(s.key, list(), inputs)
	} else {
		outputs = p.run(s.key, first, inputs, nil, list)
	}
	if first {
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
