package nn

import (
	"slices"

	"gavel/model/internal/ops"
)

// trace is a list being written.
type trace struct {
	ops.List
	values int
}

// traced runs forward on tensors shaped like the inputs, and returns what it did.
func traced(format ops.Format, inputs []*Array, forward Forward) *ops.List {
	t := &trace{List: ops.List{Format: format}}
	in := make([]Tensor, len(inputs))
	for i, input := range inputs {
		in[i] = t.tensor(input.shape)
		t.Inputs = append(t.Inputs, in[i].value)
	}
	for _, result := range forward(in) {
		// A result has memory of its own, and a broadcast to the same shape is a copy.
		id := result.value.ID
		if id < len(inputs) || slices.ContainsFunc(t.Results, func(v ops.Value) bool { return v.ID == id }) {
			result = result.apply(ops.Broadcast{})
		}
		t.Results = append(t.Results, result.value)
	}
	return &t.List
}

func (t *trace) tensor(shape ops.Shape) Tensor {
	t.values++
	return Tensor{t, ops.Value{ID: t.values - 1, Shape: shape}}
}

// step records an operation, and returns its results, which have the given dimensions.
func (t *trace) step(op ops.Op, in []Tensor, dims ...[]int) []Tensor {
	step, out := ops.Step{Op: op}, make([]Tensor, len(dims))
	for _, x := range in {
		step.In = append(step.In, x.value)
	}
	for i := range out {
		out[i] = t.tensor(ops.Shape{Dims: dims[i]})
		step.Out = append(step.Out, out[i].value)
	}
	t.Steps = append(t.Steps, step)
	return out
}
