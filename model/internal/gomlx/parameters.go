package gomlx

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"gavel/model/internal/ops"
)

// stack is weights that lie one after another in a parameter. The matrices that
// read one value make one stack, and so one product. XLA would merge them too, but
// by copying them in every pass.
type stack []*ops.Weight

// product names the matrices of a stack.
type product struct {
	input  int
	format ops.Format
}

func (s stack) key() (key string) {
	for _, w := range s {
		key += fmt.Sprintf("%p", w)
	}
	return key
}

// rowsBefore counts the rows of the weights before w, or of all if w is nil.
func (s stack) rowsBefore(w *ops.Weight) (rows int) {
	for _, other := range s {
		if other == w {
			break
		}
		rows += other.Dims[0]
	}
	return rows
}

func (s stack) shape() shapes.Shape {
	return shapes.Make(floatType(s[0].Format), append([]int{s.rowsBefore(nil)}, s[0].Dims[1:]...)...)
}

// parametersOf returns all of a list's stacks, and those of its products.
func parametersOf(list *ops.List) (all []stack, products map[product]stack) {
	products = map[product]stack{}
	var order []product
	var others []*ops.Weight
	for _, step := range list.Steps {
		switch op := step.Op.(type) {
		case ops.Linear:
			p := product{step.In[0].ID, op.Matrix.Format}
			if products[p] == nil {
				order = append(order, p)
			}
			if !slices.Contains(products[p], op.Matrix) {
				products[p] = append(products[p], op.Matrix)
			}
			others = append(others, op.Bias)
		case ops.Norm:
			others = append(others, op.Gain, op.Bias)
		case ops.Constant:
			others = append(others, op.Weight)
		case ops.Lookup:
			others = append(others, op.Table)
		case ops.Conv:
			others = append(others, op.Taps)
		case ops.PackedConv:
			others = append(others, op.Taps)
		}
	}
	seen := map[string]bool{stack{nil}.key(): true}
	add := func(s stack) {
		if !seen[s.key()] {
			seen[s.key()] = true
			all = append(all, s)
		}
	}
	for _, p := range order {
		add(products[p])
	}
	for _, w := range others {
		add(stack{w})
	}
	return all, products
}

// Load uploads the weights that no earlier list had.
func (b *Backend) Load(list *ops.List) error {
	all, _ := parametersOf(list)
	_, err := b.arguments(all)
	return err
}

// arguments returns the stacks' buffers, which all graphs share.
func (b *Backend) arguments(stacks []stack) (buffers []compute.Buffer, err error) {
	if b.traits.Weightless {
		return nil, nil
	}
	for _, s := range stacks {
		key := s.key()
		if b.resident[key] == nil {
			shape := s.shape()
			filled := 0
			flat := dtypes.MakeAnySlice(shape.DType, shape.Size())
			for _, w := range s {
				fillFloats(w, reflect.ValueOf(flat).Slice(filled, filled+w.Size()).Interface())
				filled += w.Size()
			}
			buffer, err := b.backend.BufferFromFlatData(0, flat, shape)
			if err != nil {
				return nil, err
			}
			b.resident[key] = buffer
		}
		buffers = append(buffers, b.resident[key])
	}
	return buffers, nil
}

// Zeros uploads each shape once.
func (b *Backend) Zeros(shape ops.Shape) (ops.Buffer, error) {
	key := fmt.Sprint("zeros", shape.Dims)
	if b.resident[key] == nil {
		zeros, err := b.backend.BufferFromFlatData(0, make([]float32, shape.Size()), shapeOf(shape))
		if err != nil {
			return nil, err
		}
		b.resident[key] = zeros
	}
	return buffer{Buffer: b.resident[key], resident: true}, nil
}

// stacked projects x, which is the value of that id, as a part of its stack's product.
func (g *graph) stacked(x tensor, id int, op ops.Linear) tensor {
	p := product{id, op.Matrix.Format}
	s := g.products[p]
	whole := g.memoize(p, func() tensor {
		return dense(x.reshape(-1, x.dim(-1)), g.parameters[s.key()], tensor{})
	})
	first := s.rowsBefore(op.Matrix)
	dims := x.dims()
	dims[len(dims)-1] = op.Matrix.Dims[0]
	y := whole.slice(1, first, first+op.Matrix.Dims[0])
	if op.Bias != nil {
		y = y.add(g.floats(op.Bias))
	}
	return y.reshape(dims...)
}
