package gomlx

import (
	"fmt"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"gavel/model/internal/ops"
)

// graph is a list being lowered. Its functions panic with a failure, which
// Compile returns.
type graph struct {
	*Backend
	fn     compute.Function
	format ops.Format
	half   dtypes.DType // the type of attention's inputs
	// parameters has the stacks by their keys, where weights are no constants.
	parameters map[string]tensor
	products   map[product]stack
	// shared has what several steps need, such as a mask.
	shared map[any]tensor
	// transformed has the inputs of int8 products, which several matrices may share.
	transformed map[transformedInput][2]tensor
}

type failure struct{ error }

func must[T any](value T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return value
}

// result wraps what an op of the backend returns.
func (g *graph) result(value compute.Value, err error) tensor {
	return tensor{g, value, must(g.fn.Shape(must(value, err)))}
}

// fused takes a fused op's result, and reports false if the backend lacks the op.
func (g *graph) fused(value compute.Value, err error) (tensor, bool) {
	if compute.IsNotImplemented(err) {
		return tensor{}, false
	}
	return g.result(value, err), true
}

// memoize makes a value the first time that its key is met.
func (g *graph) memoize(key any, build func() tensor) tensor {
	if !g.shared[key].exists() {
		g.shared[key] = build()
	}
	return g.shared[key]
}

// Compile makes one graph of the list.
func (b *Backend) Compile(list *ops.List) (_ ops.Program, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	builder := b.backend.Builder(list.Name)
	g := &graph{
		Backend: b, fn: builder.Main(), format: list.Format, half: dtypes.Float32,
		parameters: map[string]tensor{}, shared: map[any]tensor{}, transformed: map[transformedInput][2]tensor{},
	}
	if b.traits.HalfAttention {
		g.half = floatType(list.Format)
	}
	values := map[int]tensor{}
	read := func(v ops.Value) tensor { return values[v.ID].reshape(v.Dims...) }
	for i, v := range list.Inputs {
		values[v.ID] = g.result(g.fn.Parameter(fmt.Sprint("input", i), shapeOf(v.Shape), nil))
	}
	var stacks []stack
	if !b.traits.ConstantWeights {
		stacks, g.products = parametersOf(list)
	}
	for i, s := range stacks {
		g.parameters[s.key()] = g.result(g.fn.Parameter(fmt.Sprint("weight", i), s.shape(), nil))
	}
	for _, step := range list.Steps {
		in := make([]tensor, len(step.In))
		for i, v := range step.In {
			in[i] = read(v)
		}
		first, second := g.lower(step, in)
		for i, v := range step.Out {
			values[v.ID] = []tensor{first, second}[i].reshape(v.Dims...)
		}
	}
	results := make([]compute.Value, len(list.Results))
	for i, v := range list.Results {
		results[i] = read(v).value()
	}
	if err := g.fn.Return(results, nil); err != nil {
		return nil, err
	}
	return &program{Executable: must(builder.Compile()), backend: b, stacks: stacks}, nil
}

var unaryFuncs = map[ops.Func]func(tensor) tensor{
	ops.Neg: tensor.neg, ops.Exp: tensor.exp, ops.Softplus: softplus, ops.Sigmoid: sigmoid,
	ops.ReLU: relu, ops.SiLU: silu, ops.GELU: gelu,
}

// lower returns a step's one or two results.
func (g *graph) lower(step ops.Step, in []tensor) (y, next tensor) {
	switch op := step.Op.(type) {
	case ops.Func:
		switch op {
		case ops.Add:
			y = in[0].add(in[1])
		case ops.Mul:
			y = in[0].mul(in[1])
		default:
			y = unaryFuncs[op](in[0])
		}
	case ops.Constant:
		y = g.floats(op.Weight).unary(g.fn.Identity)
	case ops.Broadcast:
		y = in[0].broadcast(step.Out[0].Dims...).unary(g.fn.Identity)
	case ops.Take:
		y = in[0].take(in[1])
	case ops.Linear:
		y = g.linear(in[0], step.In[0].ID, op)
	case ops.Norm:
		y = normalize(in[0], op)
	case ops.Rotate:
		y = rotate(in[0], in[1])
	case ops.Attention:
		if len(in) > 4 {
			y = maskedAttention(in[0], in[1], in[2], layout{in[3], in[4], in[5]}, op.Reach)
		} else {
			y = windowAttention(in[0], in[1], in[2], in[3], op.Reach)
		}
	case ops.CausalAttention:
		y = causalAttention(in[0], in[1], in[2], in[3:])
	case ops.Extend:
		y = extend(in[0], in[1], in[2:], step.Out[0].Dims[1])
	case ops.Conv:
		y, next = convolve(in[0], in[1], in[2], g.floats(op.Taps))
	case ops.DeltaRule:
		y, next = deltaRule(in[0], in[1], in[2], in[3], in[4], in[5])
	case ops.Part:
		y = in[0].slice(0, op.First, op.First+step.Out[0].Size())
	case ops.Lookup:
		y = g.floats(op.Table).take(in[0]).as(dtypes.Float32)
	case ops.Angles:
		y = angles(in[0], op.Frequencies)
	case ops.Splice:
		y = splice(in[0], in[1], in[2])
	case ops.PaddingMask:
		y = present(in[0])
	case ops.PackedAttention:
		y = packedAttention(in[0], in[1], in[2], in[3], in[4], in[5])
	case ops.PackedConv:
		y, next = packedConv(in[0], in[1], in[2], g.floats(op.Taps))
	case ops.PackedDeltaRule:
		y, next = packedDeltaRule(in[0], in[1], in[2], in[3], in[4], in[5], in[6])
	default:
		panic(fmt.Sprintf("gomlx: no lowering for %T", op))
	}
	return y, next
}
