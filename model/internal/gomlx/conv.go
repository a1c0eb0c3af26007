package gomlx

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
)

func convolve(x, history, tokens, taps tensor) (y, next tensor) {
	g := x.g
	width, length, channels := taps.dim(0), x.dim(1), x.dim(2)
	x = concat(1, history.forRows(x.dim(0)), x)
	next = x.take(g.made(g.fn.Iota(shapes.Make(dtypes.Int32, 1, width-1), 1)).add(tokens))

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
	y = x.slice(1, 0, length).mul(taps.slice(0, 0, 1))
	for tap := 1; tap < width; tap++ {
		y = y.add(x.slice(1, tap, tap+length).mul(taps.slice(0, tap, tap+1)))
	}
	return y, next
}
