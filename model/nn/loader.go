package nn

import (
	"fmt"
	"slices"
	"strings"

	"gavel/model/device"
	"gavel/weights"
)

// Tensors is a checkpoint's tensors by name.
type Tensors interface {
	Names() []string
	Tensor(name string) (weights.Tensor, bool)
}

// Loader binds a checkpoint's tensors to layers. Binding reads no values, and
// keeps its first error for Finish, so a model's constructor is a plain list.
type Loader struct {
	tensors Tensors
	policy  policy
	store   Store
	used    map[string]bool
	stages  int
	err     error
	// rounded has the matrices in int8, as they were bound.
	rounded []rounded

	adapter  *weights.Adapter
	root     string
	unmerged bool
	adapted  map[string]bool
}

// Loader binds tensors for the target.
func (t Target) Loader(tensors Tensors) *Loader {
	return &Loader{tensors: tensors, policy: t.policy(), store: t.Store, used: map[string]bool{}}
}

// Adapt applies a LoRA adapter, whose module names leave out the prefix root.
// Unmerged, it runs in fp32 beside the matrices.
func (l *Loader) Adapt(adapter *weights.Adapter, root string, unmerged bool) {
	l.adapter, l.root, l.unmerged, l.adapted = adapter, root, unmerged, map[string]bool{}
}

// Finish reports the first tensor that was missing or of another shape, or else
// one that nothing bound and that skip does not excuse.
func (l *Loader) Finish(skip func(name string) bool) error {
	if l.err != nil {
		return l.err
	}
	for _, name := range l.tensors.Names() {
		if !l.used[name] && !skip(name) {
			return fmt.Errorf("the weights have a tensor %s that the config has no place for", name)
		}
	}
	if l.adapter != nil {
		for _, module := range l.adapter.Modules() {
			if !l.adapted[module] {
				return fmt.Errorf("the adapter changes %s, which is no matrix of this base", module)
			}
		}
	}
	return nil
}

func (l *Loader) failf(format string, args ...any) {
	if l.err == nil {
		l.err = fmt.Errorf(format, args...)
	}
}

// Scope binds the tensors under a prefix.
type Scope struct {
	loader    *Loader
	prefix    string
	precision device.Precision
	// attention is the precision of [Scope.Attention].
	attention device.Precision
}

// Scope starts a stage whose tensors' names begin with prefix.
func (l *Loader) Scope(prefix string) *Scope {
	return &Scope{loader: l, prefix: prefix, precision: l.policy.base, attention: l.policy.base}
}

func (s *Scope) tensor(name string, dims ...int) weights.Tensor {
	name = s.prefix + name
	s.loader.used[name] = true
	tensor, ok := s.loader.tensors.Tensor(name)
	switch {
	case !ok:
		s.loader.failf("the weights lack the tensor %s", name)
	case !tensor.IsFloat():
		s.loader.failf("the tensor %s is %s, and only F32, F16 and BF16 are read", name, tensor.DType)
	case !slices.Equal(tensor.Shape, dims):
		s.loader.failf("the tensor %s has shape %v, but the config implies %v", name, tensor.Shape, dims)
	}
	return tensor
}

// lora returns the adapter's update of a matrix, or nil.
func (s *Scope) lora(name string, out, in int) *lowRank {
	l := s.loader
	module, inside := strings.CutPrefix(s.prefix+name, l.root)
	if l.adapter == nil || !inside {
		return nil
	}
	a, b, ok := l.adapter.Pair(module)
	if !ok {
		if l.adapter.Targets(module) {
			l.failf("the adapter's config targets %s, but its weights lack it", module)
		}
		return nil
	}
	l.adapted[module] = true
	if rank := l.adapter.Rank; !slices.Equal(a.Shape, []int{rank, in}) || !slices.Equal(b.Shape, []int{out, rank}) {
		l.failf("the adapter is for another base: its %s is %v by %v, and the base's is [%d %d]",
			module, b.Shape, a.Shape, out, in)
	}
	return &lowRank{a: a, b: b, rank: l.adapter.Rank, scale: l.adapter.Scale}
}
