package nn

import (
	"gavel/model/internal/ops"
	"gavel/model/internal/quant"
)

// Store keeps prepared weights from one start to the next.
type Store interface {
	// Fill reads what is stored under key into parts. If that is absent or
	// damaged, it calls prepare to fill them, and stores the result.
	Fill(key string, parts [][]byte, prepare func())
	// Map returns what Fill has stored, read-only, or nil if that is absent or damaged.
	Map(key string, size int) (data []byte, unmap func())
}

// Recipe names the way in which weights are prepared. A Store serves only one.
const Recipe = quant.Recipe

func (l *Loader) keep(key string, parts [][]byte, prepare func()) {
	if l.store == nil {
		prepare()
	} else {
		l.store.Fill(key, parts, prepare)
	}
}

func (s *Scope) weight(name string, dims []int, format ops.Format, rows func(use func(int, []float32))) *ops.Weight {
	return &ops.Weight{
		Name: s.prefix + name, Shape: ops.Shape{Dims: dims}, Format: format, Rows: rows,
		Keep: func(_ string, _ [][]byte, prepare func()) { prepare() },
	}
}

// matrix makes a weight of some rows of a stored matrix, in the scope's precision.
func (s *Scope) matrix(name string, stored storedMatrix, rows selection) *ops.Weight {
	w := s.weight(name, []int{rows.count, stored.columns}, ops.Format(s.precision), func(use func(int, []float32)) {
		stored.eachBlock(rows, use)
	})
	if w.Format == ops.Int8 {
		w.Transform = quant.NewTransform(stored.columns)
		s.loader.rounded = append(s.loader.rounded, rounded{w, stored, rows})
	}
	// With no adapter to merge, a float format is not worth gigabytes of disk.
	if s.loader.store == nil || !s.precision.Integer() && stored.lora == nil {
		return w
	}
	key := func(form string) string {
		if w.Transform != nil {
			form += w.Transform.ID()
		}
		return keyOf(w.Name, rows.first, stored.lora != nil, w.Format, form)
	}
	w.Keep = func(form string, parts [][]byte, prepare func()) { s.loader.store.Fill(key(form), parts, prepare) }
	w.Map = func(form string, size int) ([]byte, func()) { return s.loader.store.Map(key(form), size) }
	return w
}

// small makes an fp32 weight that fill writes at once.
func (s *Scope) small(name string, dims []int, fill func(values []float32)) *ops.Weight {
	return s.weight(name, dims, ops.FP32, func(use func(int, []float32)) {
		values := make([]float32, ops.Shape{Dims: dims}.Size())
		fill(values)
		use(0, values)
	})
}

// vector binds a one-dimensional tensor, with an offset added.
func (s *Scope) vector(name string, size int, offset float32) *ops.Weight {
	stored := s.tensor(name, size)
	return s.small(name, []int{size}, func(values []float32) {
		for i, value := range stored.Float32s() {
			values[i] = offset + value
		}
	})
}

// Vector is a one-dimensional weight in fp32.
type Vector struct{ values *ops.Weight }

// Vector binds the tensor of that name.
func (s *Scope) Vector(name string, size int) *Vector { return &Vector{s.vector(name, size, 0)} }

// For returns the vector in the stage that x belongs to.
func (v *Vector) For(x Tensor) Tensor {
	return x.trace.step(ops.Constant{Weight: v.values}, nil, v.values.Dims)[0]
}

// Scalar reads a tensor of no dimensions, for arithmetic on the host.
func (s *Scope) Scalar(name string) float64 {
	stored := s.tensor(name)
	if s.loader.err != nil {
		return 0
	}
	return float64(stored.Float32s()[0])
}
