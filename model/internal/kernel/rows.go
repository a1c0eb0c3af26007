package kernel

import (
	"math"

	"gavel/model/internal/ops"
)

// vectorLanes is the values that the kernels of this file take at a time.
const vectorLanes = 8

// addProduct is a function of apply: out += x·y.
const addProduct ops.Func = -1

// Map writes f of x, and of y if f takes two, element by element.
func (c *Cores) Map(f ops.Func, out, x, y []float32) {
	const span = 8192
	c.each((len(out)+span-1)/span, func(_ *worker, task int) {
		first := task * span
		apply(f, out[first:min(first+span, len(out))], x[first:], y[first:])
	})
}

// apply is Map on one thread. out may be x.
func apply(f ops.Func, out, x, y []float32) {
	x, y = x[:len(out)], y[:len(out)]
	if plain := scalarFuncs[max(f, 0)]; plain != nil {
		for i, value := range x {
			out[i] = float32(plain(float64(value)))
		}
		return
	}
	whole := len(out) / vectorLanes * vectorLanes
	if whole > 0 {
		applyVectors(f, &out[0], &x[0], &y[0], whole)
	}
	// The last few get the same arithmetic, so that a value's place does not matter.
	if whole < len(out) {
		var rest [3][vectorLanes]float32
		for i, values := range [][]float32{out, x, y} {
			copy(rest[i][:], values[whole:])
		}
		applyVectors(f, &rest[0][0], &rest[1][0], &rest[2][0], vectorLanes)
		copy(out[whole:], rest[0][:])
	}
}

// scalarFuncs only ever see a few values for each token.
var scalarFuncs = [ops.GELU + 1]func(float64) float64{
	ops.Neg:      func(x float64) float64 { return -x },
	ops.Exp:      math.Exp,
	ops.Softplus: func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) },
}

func applyVectors(f ops.Func, out, x, y *float32, n int) {
	switch f {
	case ops.Add:
		addAVX2(out, x, y, n)
	case ops.Mul:
		mulAVX2(out, x, y, n)
	case addProduct:
		addProductAVX2(out, x, y, n)
	case ops.ReLU:
		reluAVX2(out, x, n)
	case ops.Sigmoid:
		sigmoidAVX2(out, x, n, false)
	case ops.SiLU:
		sigmoidAVX2(out, x, n, true)
	default:
		geluAVX2(out, x, n)
	}
}

// Norm brings rows to unit variance, times Gain plus Bias. Unless Centre is set,
// their mean is taken to be 0.
type Norm struct {
	Gain, Bias []float32
	Epsilon    float32
	Centre     bool
}

// Normalize applies a Norm to each row of x.
func (c *Cores) Normalize(n *Norm, out, x []float32) {
	width := len(n.Gain)
	c.eachRow(len(out)/width, width, func(_ *worker, row int) {
		n.apply(out[row*width:][:width], x[row*width:][:width])
	})
}

func (n *Norm) apply(out, x []float32) {
	var mean float32
	if n.Centre {
		sum, _ := sums(x, 0)
		mean = sum / float32(len(x))
	}
	_, squares := sums(x, mean)
	factor := 1 / float32(math.Sqrt(float64(squares/float32(len(x))+n.Epsilon)))
	whole := len(x) / vectorLanes * vectorLanes
	if whole > 0 {
		normalizeAVX2(&out[0], &x[0], &n.Gain[0], &n.Bias[0], whole, mean, factor)
	}
	for i := whole; i < len(x); i++ {
		out[i] = (x[i]-mean)*factor*n.Gain[i] + n.Bias[i]
	}
}

// sums adds up x − mean, and its squares.
func sums(x []float32, mean float32) (sum, squares float32) {
	whole := len(x) / lanes * lanes
	if whole > 0 {
		sum, squares = sumsAVX2(&x[0], whole, mean)
	}
	for _, value := range x[whole:] {
		sum, squares = sum+(value-mean), squares+(value-mean)*(value-mean)
	}
	return sum, squares
}

// Rotary is a table of rotary embeddings, [2, length, Half]: the cosines, then the
// sines. The zero value turns nothing.
type Rotary struct {
	Table []float32
	Half  int
}

// Rotate applies a Rotary to x, which is [rows, length, heads, size].
func (c *Cores) Rotate(r Rotary, out, x []float32, length, heads, size int) {
	c.eachRow(len(out)/size, size, func(_ *worker, head int) {
		r.apply(out[head*size:][:size], x[head*size:], head/heads%length)
	})
}

// apply turns one head.
func (r Rotary) apply(out, x []float32, position int) {
	half := r.Half
	copy(out[2*half:], x[2*half:len(out)])
	cos, sin := r.Table[position*half:][:half], r.Table[len(r.Table)/2+position*half:][:half]
	if half > 0 && half%vectorLanes == 0 {
		rotateAVX2(&out[0], &x[0], &cos[0], &sin[0], half)
		return
	}
	for j := range half {
		out[j], out[half+j] = x[j]*cos[j]-x[half+j]*sin[j], x[j]*sin[j]+x[half+j]*cos[j]
	}
}

// Convolve filters each channel of x, which is [rows, length, channels], with taps,
// [width, channels], and then applies f unless that is 0. history is the width−1
// tokens before every row.
func (c *Cores) Convolve(f ops.Func, out, x, history, taps []float32, length, channels int) {
	width := len(taps) / channels
	c.eachRow(len(out)/channels, channels, func(_ *worker, token int) {
		out := out[token*channels:][:channels]
		clear(out)
		for tap := range width {
			if position, back := token%length, width-1-tap; position >= back {
				apply(addProduct, out, x[(token-back)*channels:], taps[tap*channels:])
			} else {
				apply(addProduct, out, history[(position+tap)*channels:], taps[tap*channels:])
			}
		}
		if f != 0 {
			apply(f, out, out, out)
		}
	})
}
