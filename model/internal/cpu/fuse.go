package cpu

import (
	"slices"

	"gavel/model/internal/kernel"
	"gavel/model/internal/ops"
)

// fuser works back from a list's results, and makes a value only when a call has
// to read it. What a neighbour can do on its way is never stored:
//
//	a norm                           in the rounding of a product's input
//	an activation, a gate, a sum     in a product's epilogue
//	RoPE                             in attention
//	an activation                    in a convolution
type fuser struct {
	*program
	cores   *kernel.Cores
	maker   map[int]ops.Step
	readers map[int][]ops.Op
	made    map[int]bool
	inputs  []productInput
}

// productInput is a value in the form that some matrices take.
type productInput struct {
	id   int
	form kernel.Form
}

// product is a kernel.Product of values.
type product struct {
	x            ops.Value
	matrix, gate *kernel.Matrix
	activation   ops.Func
	times, plus  *ops.Value
}

// Compile packs the weights that it has not met, and fuses the list.
func (b *Backend) Compile(list *ops.List) (ops.Program, error) {
	f := &fuser{
		program: &program{backend: b, list: list}, cores: b.cores,
		maker: map[int]ops.Step{}, readers: map[int][]ops.Op{}, made: map[int]bool{},
	}
	for _, v := range list.Inputs {
		f.made[v.ID], f.values = true, max(f.values, v.ID+1)
	}
	for _, step := range list.Steps {
		for _, v := range step.In {
			f.readers[v.ID] = append(f.readers[v.ID], step.Op)
		}
		for _, v := range step.Out {
			f.maker[v.ID], f.values = step, max(f.values, v.ID+1)
		}
		if linear, ok := step.Op.(ops.Linear); ok {
			if err := b.pack(linear); err != nil {
				return nil, err
			}
		}
	}
	for _, v := range list.Results {
		f.readers[v.ID] = append(f.readers[v.ID], nil)
	}
	for _, v := range list.Results {
		f.make(v)
	}
	f.activations = len(f.inputs)
	f.plan()
	return f.program, nil
}

// call adds a call, after those that make what it reads.
func (f *fuser) call(reads, writes []ops.Value, run func(*memory)) {
	for _, v := range reads {
		f.make(v)
	}
	for _, v := range writes {
		f.made[v.ID] = true
	}
	f.calls = append(f.calls, call{reads, writes, run})
}

// absorbed returns the step that makes v, if only one operation reads v. That one
// may then do the step itself.
func (f *fuser) absorbed(v ops.Value) ops.Step {
	if len(f.readers[v.ID]) != 1 {
		return ops.Step{}
	}
	return f.maker[v.ID]
}

func (f *fuser) make(v ops.Value) {
	if f.made[v.ID] {
		return
	}
	step := f.maker[v.ID]
	if p, ok := f.productOf(step); ok {
		f.multiply(p, step.Out[0])
		return
	}
	if activation, ok := step.Op.(ops.Func); ok && len(step.In) == 1 {
		before := f.absorbed(step.In[0])
		if isA[ops.Conv](before.Op) && before.Out[0].ID == step.In[0].ID && !f.made[before.Out[1].ID] {
			f.convolve(before, step.Out[0], activation)
			return
		}
	}
	f.single(step)
}

func isA[T ops.Op](op ops.Op) bool {
	_, ok := op.(T)
	return ok
}

// productOf reads a step as the end of a product's epilogue, if it can be one.
func (f *fuser) productOf(step ops.Step) (p product, ok bool) {
	if linear, ok := step.Op.(ops.Linear); ok {
		return product{x: step.In[0], matrix: f.backend.matrices[linear.Matrix]}, true
	}
	function, _ := step.Op.(ops.Func)
	for i := 0; function != 0 && i < len(step.In); i++ {
		p, ok = f.productOf(f.absorbed(step.In[i]))
		other := &step.In[len(step.In)-1-i]
		switch {
		case !ok || p.plus != nil:
		case function == ops.Add:
			p.plus = other
			return p, true
		case p.gate != nil || p.times != nil:
		case function == ops.Mul:
			gate := f.absorbed(*other)
			linear, ok := gate.Op.(ops.Linear)
			if ok && gate.In[0].ID == p.x.ID && f.backend.matrices[linear.Matrix].Same(p.matrix.Form) {
				p.gate = f.backend.matrices[linear.Matrix]
			} else {
				p.times = other
			}
			return p, true
		case p.activation == 0:
			p.activation = function
			return p, true
		}
	}
	return p, false
}

func (f *fuser) multiply(p product, out ops.Value) {
	var reads []ops.Value
	for _, v := range []*ops.Value{p.times, p.plus} {
		if v != nil {
			f.make(*v)
			reads = append(reads, *v)
		}
	}
	input, cores := f.inputFor(p.x, p.matrix.Form), f.cores
	f.call(reads, []ops.Value{out}, func(m *memory) {
		fused := kernel.Product{Matrix: p.matrix, Gate: p.gate, Activation: p.activation}
		if p.times != nil {
			fused.Times = m.floats(*p.times)
		}
		if p.plus != nil {
			fused.Plus = m.floats(*p.plus)
		}
		cores.Multiply(fused, m.floats(out), &m.activations[input])
	})
}

// inputFor numbers the activations that hold x in a form.
func (f *fuser) inputFor(x ops.Value, form kernel.Form) int {
	number := slices.IndexFunc(f.inputs, func(in productInput) bool { return in.id == x.ID && in.form.Same(form) })
	if number >= 0 {
		return number
	}
	number, cores := len(f.inputs), f.cores
	f.inputs = append(f.inputs, productInput{x.ID, form})
	var norm *kernel.Norm
	step := f.maker[x.ID]
	onlyProducts := !slices.ContainsFunc(f.readers[x.ID], func(op ops.Op) bool { return !isA[ops.Linear](op) })
	if op, ok := step.Op.(ops.Norm); ok && onlyProducts && step.In[0].Width() == x.Width() {
		x, norm = step.In[0], f.norm(op)
	}
	f.call([]ops.Value{x}, nil, func(m *memory) { cores.Prepare(&m.activations[number], form, m.floats(x), norm) })
	return number
}

// unrotated replaces *v with what RoPE turns into it, if attention can do the
// turning, and then adds the table to reads.
func (f *fuser) unrotated(v *ops.Value, reads *[]ops.Value) func(*memory) kernel.Rotary {
	step := f.absorbed(*v)
	if !isA[ops.Rotate](step.Op) || !slices.Equal(step.In[0].Dims, v.Dims) {
		return func(*memory) kernel.Rotary { return kernel.Rotary{} }
	}
	table := step.In[1]
	*v = step.In[0]
	*reads = append(*reads, table)
	return func(m *memory) kernel.Rotary { return kernel.Rotary{Table: m.floats(table), Half: table.Width()} }
}
