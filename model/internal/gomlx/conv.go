package gomlx

import (
	"github.com/gomlx/compute"
)

// convolve is a causal depthwise convolution. next is the history after the first row's tokens.
func convolve(x, history, tokens, taps tensor) (y, next tensor) {
	x = concat(1, history.forRows(x.dim(0)), x)
	return filter(x, taps), x.take(x.g.iota(1, 1, taps.dim(0)-1).add(tokens))
}

// filter takes rows that start with their histories.
func filter(x, taps tensor) (y tensor) {
	g, width := x.g, taps.dim(0)
	length, channels := x.dim(1)-width+1, x.dim(2)
	if g.traits.Depthwise {
		axes := compute.ConvolveAxesConfig{
			InputBatch: 0, InputSpatial: []int{1}, InputChannels: 2,
			KernelSpatial: []int{0}, KernelInputChannels: 1, KernelOutputChannels: 2,
			OutputBatch: 0, OutputSpatial: []int{1}, OutputChannels: 2,
		}
		strides, paddings := []int{1}, [][2]int{{0, 0}}
		y, ok := g.fused(g.fn.ConvGeneral(x.value(), taps.value(), axes, strides, paddings, nil, nil, channels, 1))
		if ok {
			return y
		}
	}
	y = x.slice(1, 0, length).mul(taps.slice(0, 0, 1))
	for tap := 1; tap < width; tap++ {
		y = y.add(x.slice(1, tap, tap+length).mul(taps.slice(0, tap, tap+1)))
	}
	return y
}
