package kernel

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes/bfloat16"
)

func needKernels(t testing.TB) {
	if set == "" {
		t.Skip("this CPU has no AVX2")
	}
}

// inEachSet runs a test with each set of kernels, and skips those that this processor lacks.
func inEachSet(t *testing.T, test func(*testing.T)) {
	widest, int8s, bf16s := set, dotsInt8, dotsBF16
	defer func() { set, dotsInt8, dotsBF16 = widest, int8s, bf16s }()
	for _, c := range []struct {
		name, set         string
		int8s, bf16s, has bool
	}{
		{"AVX512-VNNI", AVX512, true, false, int8s},
		{"AVX512-BF16", AVX512, int8s, true, bf16s},
		{AVX512, AVX512, false, false, widest == AVX512},
		{AVX2, AVX2, false, false, widest != ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if !c.has {
				t.Skipf("this processor, or this build, has no %s", c.name)
			}
			set, dotsInt8, dotsBF16 = c.set, c.int8s, c.bf16s
			test(t)
		})
	}
}

func normals(random *rand.Rand, n int, deviation float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64() * deviation)
	}
	return values
}

func seededMatrix(t testing.TB, random *rand.Rand, outputs, inputs, block int) (*Matrix, []int8, []float32) {
	m, err := NewMatrix(outputs, inputs, block)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Free)
	values, scales := make([]int8, outputs*inputs), normals(random, outputs*m.blocks(), 0.01)
	for i := range values {
		values[i] = int8(random.IntN(255) - 127)
	}
	for first := 0; first < outputs; first += Width {
		m.SetPanel(first, values[first*inputs:], scales[first*m.blocks():])
	}
	return m, values, scales
}

func TestRoundingIsWithinHalfAStepOfTheRotatedValues(t *testing.T) {
	inEachSet(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 1))
		const rows, width, block = 19, 320, 112
		x, signs := normals(random, rows*width, 3), (*[Width]float32)(normals(random, Width, 1))
		clear(x[:width])
		var a Activations
		a.Round(2, x, width, block, signs)
		for at := range x {
			var want float64
			for j := range Width {
				want += float64(1-2*(bits.OnesCount(uint(at%Width&j))%2)) * float64(signs[j]) * float64(x[at/Width*Width+j])
			}
			step := float64(a.scales[at/width*a.blocks+at%width/block])
			if got := (float64(a.values[at]) - 128) * step; !(math.Abs(got-want) <= 0.501*step) || step > 1.5 {
				t.Fatalf("value %d is %g in steps of %g, want %g", at, got, step, want)
			}
		}
		x[width+5] = float32(math.NaN())
		if a.Round(1, x, width, block, nil); !math.IsNaN(float64(a.scales[a.blocks])) {
			t.Errorf("a NaN was rounded away, to a scale of %g", a.scales[a.blocks])
		}
	})
}

func TestMultiplyEqualsPlainLoops(t *testing.T) {
	inEachSet(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(2, 2))
		var a Activations
		for _, c := range []struct{ rows, outputs, inputs, block int }{
			{1, 64, 64, 32}, {6, 128, 128, 64}, {13, 192, 2624, 272}, {131, 64, 12288, 256}, {8, 64, 64, 64},
		} {
			m, values, scales := seededMatrix(t, random, c.outputs, c.inputs, c.block)
			bias, out := normals(random, c.outputs, 1), normals(random, c.rows*c.outputs, 1)
			a.Round(3, normals(random, c.rows*c.inputs, 1), c.inputs, c.block, nil)
			m.Multiply(3, out, &a, bias)
			for at, got := range out {
				row, output := at/c.outputs, at%c.outputs
				want := float64(bias[output])
				for i := range c.inputs {
					x := (float64(a.values[row*c.inputs+i]) - 128) * float64(a.scales[row*a.blocks+i/c.block])
					want += x * float64(values[output*c.inputs+i]) * float64(scales[output*a.blocks+i/c.block])
				}
				if !(math.Abs(float64(got)-want) < 1e-4) {
					t.Fatalf("%+v: row %d, output %d is %g, want %g", c, row, output, got, want)
				}
			}
		}
	})
}

func TestTheLargestSumsNeitherSaturateNorOverflow(t *testing.T) {
	inEachSet(t, func(t *testing.T) {
		m, _, _ := seededMatrix(t, rand.New(rand.NewPCG(6, 6)), Width, mostBlock, mostBlock)
		m.SetPanel(0, slices.Repeat([]int8{127}, Width*mostBlock), slices.Repeat([]float32{1}, Width))
		for _, x := range []float32{127, -127} {
			var a Activations
			a.Round(1, slices.Repeat([]float32{x}, mostBlock), mostBlock, mostBlock, nil)
			out := make([]float32, Width)
			if m.Multiply(1, out, &a, nil); !slices.Equal(out, slices.Repeat([]float32{x * 127 * mostBlock}, Width)) {
				t.Errorf("%d times %g·127 gave %v", mostBlock, x, out)
			}
		}
	})
}

func TestNarrowingRoundsTiesToEvenAndKeepsNaN(t *testing.T) {
	inEachSet(t, func(t *testing.T) {
		x := []float32{1 + 0x1p-8, 1 + 0x3p-8, -1 - 0x1p-8 - 0x1p-20, math.Float32frombits(0x7fffffff), Lanes - 1: 0}
		narrow(&x[0], &x[0], Lanes)
		value := func(i int) float32 {
			return bfloat16.FromBits(uint16(math.Float32bits(x[i/2]) >> (i % 2 * 16))).Float32()
		}
		if value(0) != 1 || value(1) != 1+0x1p-6 || value(2) != -1-0x1p-7 || !math.IsNaN(float64(value(3))) {
			t.Errorf("got %g, %g, %g and %g", value(0), value(1), value(2), value(3))
		}
	})
}

func TestFloatMultiplyEqualsPlainLoops(t *testing.T) {
	inEachSet(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(5, 5))
		rounding := map[Format]func(float32) float32{
			FP32: func(x float32) float32 { return x },
			BF16: func(x float32) float32 { return bfloat16.FromFloat32(x).Float32() },
		}
		var a Activations
		for _, c := range []struct{ rows, outputs, inputs int }{{1, 64, 16}, {6, 128, 128}, {13, 192, 2624}, {1031, 64, 48}, {8, 64, 1040}} {
			values, x, bias := normals(random, c.outputs*c.inputs, 0.03), normals(random, c.rows*c.inputs, 1), normals(random, c.outputs, 1)
			for format, round := range rounding {
				m, err := NewFloatMatrix(c.outputs, c.inputs, format)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(m.Free)
				for first := 0; first < c.outputs; first += Width {
					m.SetPanel(first, slices.Clone(values[first*c.inputs:][:Width*c.inputs]))
				}
				out := normals(random, c.rows*c.outputs, 1)
				a.Copy(3, x, c.inputs, format)
				m.Multiply(3, out, &a, bias)
				for at, got := range out {
					row, output := at/c.outputs, at%c.outputs
					want := float64(bias[output])
					for i := range c.inputs {
						want += float64(round(x[row*c.inputs+i])) * float64(round(values[output*c.inputs+i]))
					}
					if !(math.Abs(float64(got)-want) < 2e-5) {
						t.Fatalf("%+v in %d bytes: row %d, output %d is %g, want %g", c, format, row, output, got, want)
					}
				}
			}
		}
	})
}

func TestAttentionEqualsPlainLoops(t *testing.T) {
	inEachSet(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(3, 3))
		scratch := make([]HeadScratch, 2)
		for range 40 {
			a := Attention{Rows: 2, Keys: 1 + random.IntN(300), Heads: 2, Size: Width * (1 + random.IntN(2))}
			a.Queries, a.Reach = 1+random.IntN(40), a.Keys+40
			if random.IntN(2) == 0 {
				a.Queries, a.Reach = a.Keys, random.IntN(70)
			}
			lengths, perToken := []int32{int32(a.Keys), int32(1 + random.IntN(a.Keys))}, a.Heads*a.Size
			q := normals(random, a.Rows*a.Queries*perToken, []float64{1, 30}[random.IntN(2)])
			k, v := normals(random, a.Rows*a.Keys*perToken, 1), normals(random, a.Rows*a.Keys*perToken, 1)
			out := normals(random, len(q), 1)
			a.Run(scratch, out, q, k, v, lengths)
			for at := 0; at < len(q); at += a.Size {
				row, query := at/perToken/a.Queries, at/perToken%a.Queries
				want, total := make([]float64, a.Size), math.SmallestNonzeroFloat64
				for key := max(query-a.Reach, 0); key < min(query+a.Reach+1, int(lengths[row])); key++ {
					keyAt, score := (row*a.Keys+key)*perToken+at%perToken, 0.0
					for i := range a.Size {
						score += float64(q[at+i]) * float64(k[keyAt+i])
					}
					weight := math.Exp(score / math.Sqrt(float64(a.Size)))
					total += weight
					for i := range want {
						want[i] += weight * float64(v[keyAt+i])
					}
				}
				for i := range want {
					if !(math.Abs(float64(out[at+i])-want[i]/total) < 1e-4) {
						t.Fatalf("%+v %v: row %d, query %d has %g, want %g", a, lengths, row, query, out[at+i], want[i]/total)
					}
				}
			}
			// What one call leaves behind must not reach the next.
			for i := range scratch {
				for _, s := range [][]float32{scratch[i].keys, scratch[i].scores, scratch[i].queries, scratch[i].values} {
					for j := range s {
						s[j] = float32(math.NaN())
					}
				}
			}
		}
	})
}

func BenchmarkMultiply(b *testing.B) {
	needKernels(b)
	random := rand.New(rand.NewPCG(4, 4))
	const rows, outputs, inputs = 360, 2624, 1024
	m, _, _ := seededMatrix(b, random, outputs, inputs, 256)
	var a Activations
	a.Round(1, normals(random, rows*inputs, 1), inputs, 256, nil)
	out := make([]float32, rows*outputs)
	for b.Loop() {
		m.Multiply(1, out, &a, nil)
	}
	b.ReportMetric(float64(b.N)*rows*outputs*inputs/b.Elapsed().Seconds()/1e9, "GMAC/s")
}
