package cpu

import (
	"fmt"
	"slices"

	"gavel/model/internal/kernel"
	"gavel/model/internal/ops"
)

// single adds the call for a step that is no product.
func (f *fuser) single(step ops.Step) {
	cores, in, out := f.cores, step.In, step.Out[0]
	var run func(m *memory)
	switch op := step.Op.(type) {
	case ops.Attention, ops.CausalAttention:
		f.attend(step)
		return
	case ops.Conv:
		f.convolve(step, out, 0)
		return
	case ops.Func:
		run = func(m *memory) { cores.Map(op, m.floats(out), m.floats(in[0]), m.floats(in[len(in)-1])) }
	case ops.Constant:
		values := f.backend.vector(op.Weight)
		run = func(m *memory) { copy(m.floats(out), values) }
	case ops.Broadcast:
		run = func(m *memory) { broadcast(m.floats(out), m.floats(in[0]), out.Dims, in[0].Dims) }
	case ops.Take:
		run = func(m *memory) {
			for i, at := range m.ints(in[1]) {
				copy(m.floats(out)[i*out.Width():][:out.Width()], m.floats(in[0])[int(at)*out.Width():])
			}
		}
	case ops.Extend:
		run = func(m *memory) {
			all, kept := m.floats(out), 0
			if len(in) > 2 {
				kept = copy(all, m.floats(in[2]))
			}
			clear(all[kept:])
			copy(all[int(m.ints(in[1])[0])*out.Dims[2]*out.Dims[3]:], m.floats(in[0]))
		}
	case ops.Norm:
		norm := f.norm(op)
		run = func(m *memory) { cores.Normalize(norm, m.floats(out), m.floats(in[0])) }
	case ops.Rotate:
		run = func(m *memory) {
			rotary := kernel.Rotary{Table: m.floats(in[1]), Half: in[1].Width()}
			cores.Rotate(rotary, m.floats(out), m.floats(in[0]), out.Dims[1], out.Dims[2], out.Dims[3])
		}
	case ops.DeltaRule:
		q, v := in[0].Dims, in[2].Dims
		d := kernel.Delta{Rows: q[0], Length: q[1], KeyHeads: q[2], KeySize: q[3], Heads: v[2], ValueSize: v[3]}
		run = func(m *memory) {
			of := m.floats
			cores.Recur(d, of(out), of(step.Out[1]), of(in[0]), of(in[1]), of(in[2]), of(in[3]), of(in[4]), of(in[5]))
		}
	default:
		panic(fmt.Sprintf("cpu: no kernel for %T", op))
	}
	f.call(in, step.Out, run)
}

func (f *fuser) norm(op ops.Norm) *kernel.Norm {
	norm := &kernel.Norm{
		Gain: f.backend.vector(op.Gain), Bias: f.backend.vector(op.Bias), Epsilon: float32(op.Epsilon), Centre: !op.RMS,
	}
	if norm.Bias == nil {
		norm.Bias = f.backend.zeros(len(norm.Gain))
	}
	return norm
}

func (f *fuser) attend(step ops.Step) {
	in, cores := slices.Clone(step.In), f.cores
	var tables []ops.Value
	ropeQ, ropeK := f.unrotated(&in[0], &tables), f.unrotated(&in[1], &tables)
	q, k := in[0].Dims, in[1].Dims
	f.call(slices.Concat(in, tables), step.Out, func(m *memory) {
		a := &kernel.Attention{
			Rows: q[0], Queries: q[1], Heads: q[2], Size: q[3], Keys: k[1], KeyHeads: k[2],
			Q: m.floats(in[0]), K: m.floats(in[1]), V: m.floats(in[2]), RopeQ: ropeQ(m), RopeK: ropeK(m),
		}
		if op, ok := step.Op.(ops.Attention); ok {
			a.Back, a.Ahead, a.Lengths = op.Reach, op.Reach, m.ints(in[3])
			if len(in) > 4 {
				a.Positions, a.Groups = m.ints(in[4]), m.ints(in[5])
			}
		} else {
			if len(in) > 3 {
				a.Past, a.PastK, a.PastV = int(m.ints(in[3])[0]), m.floats(in[4]), m.floats(in[5])
			}
			a.Back = a.Past + a.Keys
		}
		cores.Attend(a, m.floats(step.Out[0]))
	})
}

// convolve writes a Conv step's y, through an activation unless that is 0, to out.
func (f *fuser) convolve(step ops.Step, out ops.Value, activation ops.Func) {
	cores, taps, in := f.cores, f.backend.vector(step.Op.(ops.Conv).Taps), step.In
	length, channels := in[0].Dims[1], in[0].Dims[2]
	f.call(in, []ops.Value{out, step.Out[1]}, func(m *memory) {
		x, history, next := m.floats(in[0]), m.floats(in[1]), m.floats(step.Out[1])
		cores.Convolve(activation, m.floats(out), x, history, taps, length, channels)
		read := int(m.ints(in[2])[0]) * channels
		kept := copy(next, history[min(read, len(next)):])
		copy(next[kept:], x[read-len(next)+kept:])
	})
}

func broadcast(out, x []float32, dims, from []int) {
	if len(out) == len(x) {
		copy(out, x)
		return
	}
	outPart, part := len(out)/dims[0], len(x)/from[0]
	for i := range dims[0] {
		broadcast(out[i*outPart:][:outPart], x[i%from[0]*part:][:part], dims[1:], from[1:])
	}
}
