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
	// weights has those that are parameters.
	weights map[*ops.Weight]tensor
	// turned has the inputs of int8 products, which several matrices may share.
	turned map[turnedInput][2]tensor
}

type failure struct{ error }

func must[T any](value T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return value
}

// made takes the result of an op of the backend.
func (g *graph) made(value compute.Value, err error) tensor {
	return tensor{g, value, must(g.fn.Shape(must(value, err)))}
}

// fused takes a fused op's result, and reports false if the backend lacks the op.
func (g *graph) fused(value compute.Value, err error) (tensor, bool) {
	if compute.IsNotImplemented(err) {
		return tensor{}, false
	}
	return g.made(value, err), true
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
		weights: map[*ops.Weight]tensor{}, turned: map[turnedInput][2]tensor{},
	}
	if b.traits.HalfAttention {
		g.half = floatType(list.Format)
	}
	values := map[int]tensor{}
	read := func(v ops.Value) tensor { return values[v.ID].reshape(v.Dims...) }
	for i, v := range list.Inputs {
		values[v.ID] = g.made(g.fn.Parameter(fmt.Sprint("input", i), shapeOf(v.Shape), nil))
	}
	for i := 0; b.SharesPrograms() && i < len(list.Weights); i++ {
		g.weights[list.Weights[i]] = g.made(g.fn.Parameter(fmt.Sprint("weight", i), floatShape(list.Weights[i]), nil))
	}
	for _, step := range list.Steps {
		in := make([]tensor, len(step.In))
		for i, v := range step.In {
			in[i] = read(v)
		}
		first, second := g.lower(step, in)
		for i, v := range step.Out {
			values[v.ID] = []tensor{first, second}[i]
		}
	}
	results := make([]compute.Value, len(list.Results))
	for i, v := range list.Results {
		results[i] = read(v).value()
	}
	if err := g.fn.Return(results, nil); err != nil {
		return nil, err
	}
	return program{must(builder.Compile()), b}, nil
}

var unaryFuncs = map[ops.Func]func(tensor) tensor{
	ops.Neg: tensor.neg, ops.Exp: tensor.exp, ops.Softplus: softplus, ops.Sigmoid: sigmoid, ops.ReLU: relu, ops.SiLU: silu, ops.GELU: gelu,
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
		y = windowAttention(in[0], in[1], in[2], in[3], op.Reach)
	case ops.CausalAttention:
		y = causalAttention(in[0], in[1], in[2], in[3:])
	case ops.Extend:
		y = extend(in[0], in[1], in[2:], step.Out[0].Dims[1])
	case ops.Conv:
		y, next = convolve(in[0], in[1], in[2], g.floats(op.Taps))
	case ops.DeltaRule:
		y, next = deltaRule(in[0], in[1], in[2], in[3], in[4], in[5])
	default:
		panic(fmt.Sprintf("gomlx: no lowering for %T", op))
	}
	return y, next
}
