package nn

import (
	"slices"
	"sync"

	"github.com/gomlx/compute/dtypes"

	"gavel/model/device"
	"gavel/model/internal/kernel"
)

// This file calls gavel's own kernels from a graph. Each function that reports
// false leaves its op to the engine.

var (
	idleActivations = sync.Pool{New: func() any { return new(kernel.Activations) }}
	idleHeads       = sync.Pool{New: func() any { return new([]kernel.HeadScratch) }}
)

// kernelFormat is how the kernels hold a matrix of floats in a precision, if they can.
func (g *graph) kernelFormat(precision device.Precision) (format kernel.Format, known bool) {
	if precision == device.BF16 {
		return kernel.BF16, g.traits.Kernels > 0
	}
	return kernel.FP32, g.traits.Kernels > 0 && precision == device.FP32
}

// multipliesOnKernels reports whether the graph's products use the kernels.
func (g *graph) multipliesOnKernels() bool {
	_, known := g.kernelFormat(g.precision)
	return known || g.traits.Kernels > 0 && g.precision == device.Int8
}

// staysWithKernels reports whether a small op should use a kernel, given the
// width that it works in: only beside products that use them too.
func (g *graph) staysWithKernels(width int) bool {
	return g.multipliesOnKernels() && width%kernel.Lanes == 0
}

// callOnFloats is graph.call for a kernel that writes fp32 values shaped like
// like, and reads such.
func (g *graph) callOnFloats(like Tensor, inputs []Tensor, call func(threads int, out []float32, in [][]float32)) Tensor {
	threads := g.traits.Kernels
	return g.call([][]int{like.dims()}, inputs, func(in []*slot, out [][]float32) { call(threads, out[0], floatsOf(in)) })[0]
}

func floatsOf(slots []*slot) [][]float32 {
	floats := make([][]float32, len(slots))
	for i, s := range slots {
		floats[i] = data[float32](s)
	}
	return floats
}

// mapped applies an op to one operand, or to two of the same shape.
func mapped(op kernel.Op, operands ...Tensor) (Tensor, bool) {
	x := operands[0]
	// An op on what the engine has just made is cheaper left in its graph.
	fromKernel := slices.ContainsFunc(operands, func(t Tensor) bool { return t.node.scratch })
	elsewhere := slices.ContainsFunc(operands, func(t Tensor) bool { return !t.shape.Equal(x.shape) || t.isWeight() })
	if !fromKernel || elsewhere || x.shape.DType != dtypes.Float32 || !x.g.staysWithKernels(x.shape.Size()) {
		return Tensor{}, false
	}
	return x.g.callOnFloats(x, operands, func(threads int, out []float32, in [][]float32) {
		kernel.Map(threads, op, out, in[0], in[len(in)-1])
	}), true
}

func (n *Norm) onKernel(x Tensor) (Tensor, bool) {
	if !x.g.staysWithKernels(x.Dim(-1)) {
		return Tensor{}, false
	}
	gain, bias := n.gain.onHost(), n.bias.onHost()
	return x.g.callOnFloats(x, []Tensor{x}, func(threads int, out []float32, in [][]float32) {
		kernel.Normalize(threads, out, in[0], gain, bias, float32(n.epsilon), !n.rms)
	}), true
}

func kernelRotate(x, table Tensor) (Tensor, bool) {
	length, heads, size, half := x.Dim(1), x.Dim(2), x.Dim(3), table.Dim(2)
	if !x.g.staysWithKernels(half) {
		return Tensor{}, false
	}
	return x.g.callOnFloats(x, []Tensor{x, table}, func(threads int, out []float32, in [][]float32) {
		kernel.Rotate(threads, out, in[0], in[1], length, heads, size, half)
	}), true
}

func (c *Conv) onKernel(x, history, tokens Tensor) (y, next Tensor, ok bool) {
	threads, length, channels := x.g.traits.Kernels, x.Dim(1), x.Dim(2)
	if !x.g.staysWithKernels(channels) {
		return y, next, false
	}
	taps := c.taps.onHost()
	outputs := x.g.call([][]int{x.dims(), history.dims()}, []Tensor{x, history, tokens}, func(in []*slot, out [][]float32) {
		x, history, next := data[float32](in[0]), data[float32](in[1]), out[1]
		kernel.Convolve(threads, out[0], x, history, taps, length, channels)
		read := int(data[int32](in[2])[0]) * channels
		kept := copy(next, history[min(read, len(next)):len(next)])
		copy(next[kept:], x[read-len(next)+kept:])
	})
	return outputs[0], outputs[1], true
}

func kernelDeltaRule(q, k, v, logDecay, beta, state Tensor) (out, next Tensor, ok bool) {
	threads := q.g.traits.Kernels
	d := kernel.Delta{Rows: q.Dim(0), Length: q.Dim(1), KeyHeads: q.Dim(2), KeySize: q.Dim(3), Heads: v.Dim(2), ValueSize: v.Dim(3)}
	if !q.g.multipliesOnKernels() || d.KeySize%kernel.Lanes != 0 || d.KeySize > kernel.MostKeySize || d.ValueSize%kernel.Width != 0 {
		return out, next, false
	}
	outputs := q.g.call([][]int{v.dims(), state.dims()}, []Tensor{q, k, v, logDecay, beta, state}, func(slots []*slot, out [][]float32) {
		in := floatsOf(slots)
		d.Run(threads, out[0], out[1], in[0], in[1], in[2], in[3], in[4], in[5])
	})
	return outputs[0], outputs[1], true
}

// rounded is x in 8 bits, rotated first if signs is set.
func (x Tensor) rounded(block int, signs *[kernel.Width]float32) Tensor {
	threads, width := x.g.traits.Kernels, x.Dim(-1)
	return x.asActivations(func(a *kernel.Activations, values []float32) { a.Round(threads, values, width, block, signs) })
}

// copied is x for a matrix of the format.
func (x Tensor) copied(format kernel.Format) Tensor {
	threads, width := x.g.traits.Kernels, x.Dim(-1)
	return x.asActivations(func(a *kernel.Activations, values []float32) { a.Copy(threads, values, width, format) })
}

// asActivations makes a tensor that only multiplied can read.
func (x Tensor) asActivations(fill func(a *kernel.Activations, values []float32)) Tensor {
	size := x.shape.Size()
	slots := x.g.addCall(1, []Tensor{x}, func(in, out []*slot) {
		out[0].activations = idleActivations.Get().(*kernel.Activations)
		fill(out[0].activations, data[float32](in[0])[:size])
	})
	return Tensor{x.g, &node{shape: x.shape, slot: slots[0]}, x.shape}
}

// packedMatrix is a matrix of the kernels, in any precision.
type packedMatrix interface {
	Multiply(threads int, out []float32, a *kernel.Activations, bias []float32)
}

// multiplied is x·matrixᵀ + bias, for an x that was rounded or copied for the matrix.
func (x Tensor) multiplied(matrix packedMatrix, outputs int, bias []float32) Tensor {
	threads, dims := x.g.traits.Kernels, x.dims()
	dims[len(dims)-1] = outputs
	return x.g.call([][]int{dims}, []Tensor{x}, func(in []*slot, out [][]float32) {
		matrix.Multiply(threads, out[0], in[0].activations, bias)
	})[0]
}

// kernelAttention lets each query see the keys within reach of it, up to lengths.
func kernelAttention(q, k, v, lengths Tensor, reach int) (Tensor, bool) {
	threads := q.g.traits.Kernels
	if threads == 0 || q.Dim(3)%kernel.Width != 0 || q.Dim(2) != k.Dim(2) {
		return Tensor{}, false
	}
	attention := kernel.Attention{Rows: q.Dim(0), Queries: q.Dim(1), Keys: k.Dim(1), Heads: q.Dim(2), Size: q.Dim(3), Reach: reach}
	return q.g.call([][]int{q.dims()}, []Tensor{q, k, v, lengths}, func(slots []*slot, out [][]float32) {
		heads, in := idleHeads.Get().(*[]kernel.HeadScratch), floatsOf(slots[:3])
		defer idleHeads.Put(heads)
		if len(*heads) != threads {
			*heads = make([]kernel.HeadScratch, threads)
		}
		attention.Run(*heads, out[0], in[0], in[1], in[2], data[int32](slots[3]))
	})[0], true
}
