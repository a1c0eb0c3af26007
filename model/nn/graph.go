package nn

import (
	"slices"
	"strconv"

	"gavel/model/internal/ops"
)

// Where a pass is one graph, running a stage only records it. The graph runs when an
// array is read, or a Scratch ends.

// call is a recorded list.
type call struct {
	key     string
	list    *ops.List
	in, out []*Array
}

func (p *Pass) accelerator() ops.Accelerator { return p.device.Engine().(ops.Accelerator) }

// Zeros is an array that is uploaded once for all passes. It is for a [Pack]'s past.
func (p *Pass) Zeros(dims ...int) *Array {
	shape := ops.Shape{Dims: dims}
	if !p.computes() {
		return p.own(nil, shape)
	}
	return p.own(must(p.accelerator().Zeros(shape)), shape)
}

func (p *Pass) record(key string, inputs []*Array, trace func() *ops.List) []*Array {
	c := call{key: key, list: p.device.List(key, trace), in: inputs}
	if p.onLoad != nil {
		check(p.ctx.Err())
		check(p.accelerator().Load(c.list))
	}
	for _, input := range inputs {
		input.readers++
	}
	for _, result := range c.list.Results {
		c.out = append(c.out, p.own(nil, result.Shape))
	}
	p.recorded = append(p.recorded, c)
	return c.out
}

// forget drops the recorded calls, and frees what only they held.
func (p *Pass) forget() {
	for _, c := range p.recorded {
		for _, input := range c.in {
			input.readers--
			if input.freed {
				input.Free()
			}
		}
	}
	p.recorded = nil
}

// execute runs the recorded calls, if there are any. wanted may be nil.
func (p *Pass) execute(wanted *Array) {
	defer p.forget()
	if len(p.recorded) == 0 || p.onLoad != nil {
		return
	}
	g := newGraph(p.recorded, wanted)
	if len(g.results) == 0 {
		return
	}
	inputs := g.inputs
	if len(g.ints) > 0 {
		var flat []int32
		for _, array := range g.ints {
			flat = append(flat, array.ints...)
		}
		together := p.upload(flat, ops.Shape{Dims: []int{len(flat)}, Ints: true})
		defer together.Free()
		inputs = append(slices.Clone(inputs), together)
	}
	spent := make([]bool, len(inputs))
	for i, input := range inputs {
		// The ints have no reader. Another input may have one in a paused pass.
		spent[i] = input.readers == 0 || input.freed && input.readers == g.reads[input]
	}
	buffers, _ := p.launch(g.key(), false, inputs, spent, g.list)
	for i, result := range g.results {
		result.buffer = buffers[i]
	}
}

// graph is recorded calls, seen as one list.
type graph struct {
	calls []call
	// inputs are on the device, and ints on the host. The list takes the first, and
	// then all the second in one.
	inputs, ints []*Array
	// results are the arrays that are kept or wanted, or that no call reads.
	results []*Array
	// ids has every array's value in the list.
	ids, reads map[*Array]int
}

func newGraph(calls []call, wanted *Array) *graph {
	g := &graph{calls: calls, ids: map[*Array]int{}, reads: map[*Array]int{}}
	number := func(array *Array) {
		id := len(g.ids)
		g.ids[array] = id
	}
	for _, c := range calls {
		for _, input := range c.in {
			if _, known := g.ids[input]; !known {
				number(input)
				if input.ints != nil {
					g.ints = append(g.ints, input)
				} else {
					g.inputs = append(g.inputs, input)
				}
			}
			g.reads[input]++
		}
		for _, output := range c.out {
			number(output)
			if !output.freed && (output.kept || output == wanted || output.readers == 0) {
				g.results = append(g.results, output)
			}
		}
	}
	return g
}

// key is equal for graphs of the same lists, wired alike.
func (g *graph) key() string {
	key := []byte("pass ")
	name := func(arrays []*Array) {
		for _, array := range arrays {
			key = append(strconv.AppendInt(key, int64(g.ids[array]), 10), ' ')
		}
		key = append(key, ';')
	}
	for _, c := range g.calls {
		key = append(key, c.key...)
		name(c.in)
	}
	name(g.ints)
	name(g.results)
	return string(key)
}

func (g *graph) list() *ops.List {
	whole, values := &ops.List{Format: ops.FP32}, len(g.ids)
	valueOf := func(array *Array) ops.Value { return ops.Value{ID: g.ids[array], Shape: array.shape} }
	fresh := func() int { values++; return values - 1 }
	for _, input := range g.inputs {
		whole.Inputs = append(whole.Inputs, valueOf(input))
	}
	if len(g.ints) > 0 {
		together := ops.Value{ID: fresh(), Shape: ops.Shape{Dims: []int{0}, Ints: true}}
		for _, array := range g.ints {
			part := ops.Step{Op: ops.Part{First: together.Dims[0]}, In: []ops.Value{together}}
			part.Out = []ops.Value{valueOf(array)}
			whole.Steps = append(whole.Steps, part)
			together.Dims[0] += len(array.ints) // in the steps too, which share Dims
		}
		whole.Inputs = append(whole.Inputs, together)
	}

	for _, c := range g.calls {
		if c.list.Format != ops.FP32 {
			whole.Format = c.list.Format
		}
		ids := map[int]int{}
		for i, v := range c.list.Inputs {
			ids[v.ID] = g.ids[c.in[i]]
		}
		for i, v := range c.list.Results {
			ids[v.ID] = g.ids[c.out[i]]
		}
		renumbered := func(own []ops.Value) (all []ops.Value) {
			for _, v := range own {
				if _, known := ids[v.ID]; !known {
					ids[v.ID] = fresh()
				}
				all = append(all, ops.Value{ID: ids[v.ID], Shape: v.Shape})
			}
			return all
		}
		for _, step := range c.list.Steps {
			whole.Steps = append(whole.Steps, ops.Step{Op: step.Op, In: renumbered(step.In), Out: renumbered(step.Out)})
		}
	}
	for _, result := range g.results {
		whole.Results = append(whole.Results, valueOf(result))
	}
	return whole
}
