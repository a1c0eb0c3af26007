package nn

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
)

// Conv is a causal convolution along the tokens, with a filter for each channel.
type Conv struct{ taps *weight }

// Convs binds name.weight, PyTorch's [channels, 1, width], as consecutive groups
// of channels.
func (s *Scope) Convs(name string, width int, sizes ...int) []*Conv {
	stored := s.tensor(name+".weight", sum(sizes), 1, width)
	convs, first := make([]*Conv, len(sizes)), 0
	for i, channels := range sizes {
		offset := first
		convs[i] = &Conv{s.weight(name, dtypes.Float32, []int{width, 1, channels}, func(flat any) {
			filters, taps := stored.Float32s()[offset*width:], flat.([]float32)
			for at := range taps {
				taps[at] = filters[at%channels*width+at/channels]
			}
		})}
		first += channels
	}
	return convs
}

// Forward filters x, which is [rows, length, channels]. history is the inputs
// before it, [1, width−1, channels]. next is the history after the first row's
// real tokens, whose number is the scalar tokens.
func (c *Conv) Forward(x, history, tokens Tensor) (y, next Tensor) {
	if y, next, ok := c.onKernel(x, history, tokens); ok {
		return y, next
	}
	g, taps := x.g, x.g.use(c.taps)
	width, length, channels := taps.Dim(0), x.Dim(1), x.Dim(2)
	x = concat(1, history.forRows(x.Dim(0)), x)
	next = x.Take(g.tensor(g.fn.Iota(shapes.Make(dtypes.Int32, 1, width-1), 1)).Add(tokens))

	if g.traits.Depthwise {
		axes := compute.ConvolveAxesConfig{
			InputBatch: 0, InputSpatial: []int{1}, InputChannels: 2,
			KernelSpatial: []int{0}, KernelInputChannels: 1, KernelOutputChannels: 2,
			OutputBatch: 0, OutputSpatial: []int{1}, OutputChannels: 2,
		}
		if y, ok := g.fused(g.fn.ConvGeneral(x.value(), taps.value(), axes, []int{1}, [][2]int{{0, 0}}, nil, nil, channels, 1)); ok {
			return y, next
		}
	}
	y = x.slice(1, 0, length).Mul(taps.slice(0, 0, 1))
	for tap := 1; tap < width; tap++ {
		y = y.Add(x.slice(1, tap, tap+length).Mul(taps.slice(0, tap, tap+1)))
	}
	return y, next
}
