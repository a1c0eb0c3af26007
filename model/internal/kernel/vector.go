//go:build goexperiment.simd && amd64

package kernel

import (
	"math"
	"simd/archsimd"
)

func widestSet() string {
	switch {
	case archsimd.X86.AVX512():
		return AVX512
	case archsimd.X86.AVX2() && archsimd.X86.FMA():
		return AVX2
	}
	return ""
}

// vector is as wide as both sets have. Go's portable one would be emulated on
// processors without VPCLMULQDQ, such as Zen 2 and Cascade Lake.
type vector = archsimd.Float32x8

const vectorLanes = 8

func splat(value float32) vector { return archsimd.BroadcastFloat32x8(value) }

func load(values []float32, at int) vector { return archsimd.LoadFloat32x8(values[at:]) }

// sumOf takes two sums, since a loop that keeps only one waits on it.
func sumOf(even, odd vector) float32 {
	var quarters [4]float32
	v := even.Add(odd)
	v.GetLo().Add(v.GetHi()).StoreArray(&quarters)
	return quarters[0] + quarters[1] + quarters[2] + quarters[3]
}

func sumOfSquares(values []float32, mean vector) float32 {
	var even, odd vector
	for i := 0; i < len(values); i += Lanes {
		a, b := load(values, i).Sub(mean), load(values, i+vectorLanes).Sub(mean)
		even, odd = a.MulAdd(a, even), b.MulAdd(b, odd)
	}
	return sumOf(even, odd)
}

// spans is eachSpan for vector code. Without the clearing, the scalar code after
// it would be slow on Intel CPUs.
func spans(threads, items, valuesPerItem int, do func(first, end int)) {
	eachSpan(threads, items, valuesPerItem, func(first, end int) {
		do(first, end)
		archsimd.ClearAVXUpperBits()
	})
}

// Map writes op of x, and of y if op takes two, element by element.
func Map(threads int, op Op, out, x, y []float32) {
	spans(threads, len(out)/Lanes, Lanes, func(first, end int) {
		first, end = first*Lanes, end*Lanes
		out, x := out[first:end], x[first:end]
		switch op {
		case Add:
			for i := 0; i < len(out); i += vectorLanes {
				load(x, i).Add(load(y, first+i)).Store(out[i:])
			}
		case Mul:
			for i := 0; i < len(out); i += vectorLanes {
				load(x, i).Mul(load(y, first+i)).Store(out[i:])
			}
		case ReLU:
			for i := 0; i < len(out); i += vectorLanes {
				splat(0).Max(load(x, i)).Store(out[i:])
			}
		case SiLU:
			silu(out, x)
		case GELU:
			gelu(out, x)
		}
	})
}

// decay writes e^(−factor·min(size, most)) for the size of each x or, if squared,
// of its square.
func decay(out, x []float32, factor, most float32, squared bool) {
	rate, limit := splat(-factor*math.Log2E), splat(most)
	const ln2 = math.Ln2
	c1, c2, c3 := splat(ln2), splat(ln2*ln2/2), splat(ln2*ln2*ln2/6)
	const fourth = ln2 * ln2 * ln2 * ln2
	c4, c5, c6, one := splat(fourth/24), splat(fourth*ln2/120), splat(fourth*ln2*ln2/720), splat(1)
	// Adding this rounds to a whole number, and leaves that in the lowest bits.
	rounder := splat(0x1.8p23)
	for i := 0; i < len(out); i += vectorLanes {
		v := load(x, i).Abs()
		if squared {
			v = v.Mul(v)
		}
		power := v.Min(limit).Mul(rate)
		whole := power.Add(rounder)
		f := power.Sub(whole.Sub(rounder))
		mantissa := c6.MulAdd(f, c5).MulAdd(f, c4).MulAdd(f, c3).MulAdd(f, c2).MulAdd(f, c1).MulAdd(f, one)
		mantissa.ToBits().Add(whole.ToBits().ShiftAllLeft(23)).BitsToFloat32().Store(out[i:])
	}
}

func silu(out, x []float32) {
	decay(out, x, 1, 60, false)
	zero, one := splat(0), splat(1)
	for i := 0; i < len(out); i += vectorLanes {
		v, e := load(x, i), load(out, i)
		v.Mul(e.IfElse(v.Less(zero), one)).Div(one.Add(e)).Store(out[i:])
	}
}

// gelu is max(x, 0) − |x|·Φ(−|x|), with Φ by Abramowitz and Stegun's formula 26.2.17.
func gelu(out, x []float32) {
	decay(out, x, 0.5, 120, true)
	const density = 1 / (math.Sqrt2 * math.SqrtPi)
	b1, b2, b3 := splat(0.319381530*density), splat(-0.356563782*density), splat(1.781477937*density)
	b4, b5, p := splat(-1.821255978*density), splat(1.330274429*density), splat(0.2316419)
	zero, one := splat(0), splat(1)
	for i := 0; i < len(out); i += vectorLanes {
		v := load(x, i)
		size := v.Abs()
		t := one.Div(size.MulAdd(p, one))
		tail := b5.MulAdd(t, b4).MulAdd(t, b3).MulAdd(t, b2).MulAdd(t, b1).Mul(t).Mul(load(out, i))
		v.Max(zero).Sub(size.Mul(tail)).Store(out[i:])
	}
}

// Normalize writes each row of x, as wide as gain, at unit variance times gain
// plus bias, which may be nil. Unless centre is set, the mean is taken to be 0.
func Normalize(threads int, out, x, gain, bias []float32, epsilon float32, centre bool) {
	width := len(gain)
	spans(threads, len(out)/width, width, func(first, end int) {
		for row := first; row < end; row++ {
			out, x := out[row*width:][:width], x[row*width:][:width]
			var even, odd vector
			for i := 0; centre && i < width; i += Lanes {
				even, odd = even.Add(load(x, i)), odd.Add(load(x, i+vectorLanes))
			}
			mean := splat(sumOf(even, odd) / float32(width))
			factor := splat(1).Div(splat(sumOfSquares(x, mean)/float32(width) + epsilon).Sqrt())
			for i := 0; i < width; i += vectorLanes {
				v := load(x, i).Sub(mean).Mul(factor).Mul(load(gain, i))
				if bias != nil {
					v = v.Add(load(bias, i))
				}
				v.Store(out[i:])
			}
		}
	})
}

// Rotate applies rotary embeddings to x, which is [rows, length, heads, size].
// table is [2, length, half]: the cosines, then the sines.
func Rotate(threads int, out, x, table []float32, length, heads, size, half int) {
	spans(threads, len(out)/(heads*size), heads*size, func(first, end int) {
		for head := first * heads; head < end*heads; head++ {
			out, x, position := out[head*size:][:size], x[head*size:][:size], head/heads%length
			for j := 0; j < half; j += vectorLanes {
				cos, sin := load(table, position*half+j), load(table, (length+position)*half+j)
				a, b := load(x, j), load(x, half+j)
				a.Mul(cos).Sub(b.Mul(sin)).Store(out[j:])
				a.MulAdd(sin, b.Mul(cos)).Store(out[half+j:])
			}
			copy(out[2*half:], x[2*half:])
		}
	})
}

// Convolve filters each channel of x, which is [rows, length, channels], with taps,
// [width, channels]. history is the width−1 tokens before every row.
func Convolve(threads int, out, x, history, taps []float32, length, channels int) {
	width := len(taps) / channels
	spans(threads, len(out)/channels, channels, func(first, end int) {
		for token := first; token < end; token++ {
			out := out[token*channels:][:channels]
			clear(out)
			for tap := range width {
				var in []float32
				if position, back := token%length, width-1-tap; position >= back {
					in = x[(token-back)*channels:]
				} else {
					in = history[(position+tap)*channels:]
				}
				for i := 0; i < channels; i += vectorLanes {
					load(in, i).MulAdd(load(taps, tap*channels+i), load(out, i)).Store(out[i:])
				}
			}
		}
	})
}
