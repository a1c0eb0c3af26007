package kernel

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes/bfloat16"

	"gavel/model/internal/ops"
	"gavel/model/internal/quant"
)

func packed(t *testing.T, c *Cores, format ops.Format, transform *quant.Transform, values, bias []float32, inputs int) *Matrix {
	m, err := c.Pack(&ops.Weight{
		Shape: ops.Shape{Dims: []int{len(values) / inputs, inputs}}, Format: format, Transform: transform,
		Keep: func(_ string, _ [][]byte, prepare func()) { prepare() },
		Rows: func(use func(int, []float32)) {
			for i, rows := range slices.Collect(slices.Chunk(values, ops.BlockRows*inputs)) {
				use(i*ops.BlockRows, slices.Clone(rows))
			}
		},
	}, bias)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Free)
	return m
}

func multiplied(c *Cores, p Product, x []float32) ([]float32, *Activations) {
	a, out := new(Activations), make([]float32, len(x)/p.Matrix.inputs*p.Matrix.outputs)
	c.Prepare(a, p.Matrix.Form, x, nil)
	c.Multiply(p, out, a)
	return out, a
}

func calibrated(random *rand.Rand, inputs int) *quant.Transform {
	transform := quant.NewTransform(inputs)
	transform.Calibrate(normals(random, 4*inputs, 1), slices.Repeat([]float64{1}, inputs))
	return transform
}

var productSizes = []struct{ rows, outputs, inputs int }{{1, 1, 5}, {6, 128, 128}, {13, 200, 2624}, {1031, 64, 48}, {131, 16, 1040}}

func TestRoundingIsWithinHalfAStepOfTheTurnedValues(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, random *rand.Rand) {
		const rows, width = 19, 320
		x, f := normals(random, rows*width, 3), Form{ops.Int8, width, width, 112, calibrated(random, width)}
		copy(x, f.transform.Centre)
		var a Activations
		c.Prepare(&a, f, x, nil)
		for at := range x {
			var want float64
			for j := range quant.HadamardSize {
				from := at/quant.HadamardSize*quant.HadamardSize + j
				want += float64(1-2*(bits.OnesCount(uint(at%quant.HadamardSize&j))%2)) * float64(f.transform.Factor[from%width]) * float64(x[from]-f.transform.Centre[from%width])
			}
			step := a.scales[at/width*f.blocks()+at%width/f.block]
			if got := (float32(a.values[at]) - 128) * step; !near(got, want, 0.501*float64(step)) || step > 0.2 {
				t.Fatalf("value %d is %g in steps of %g, want %g", at, got, step, want)
			}
		}
		x[width+5] = float32(math.NaN())
		if c.Prepare(&a, f, x, nil); !math.IsNaN(float64(a.scales[f.blocks()])) {
			t.Errorf("a NaN was rounded away, to a scale of %g", a.scales[f.blocks()])
		}
	})
}

// holdToPlainInt8 compares a product with plain loops over the same rounded values.
func holdToPlainInt8(t *testing.T, c *Cores, transform *quant.Transform, values, bias, x []float32, inputs int) {
	m, r := packed(t, c, ops.Int8, transform, values, bias, inputs), transform.Round(values, inputs, c.LacksVNNI())
	out, a := multiplied(c, Product{Matrix: m}, x)
	block, blocks := m.block, m.blocks()
	for at, got := range out {
		row, output := at/m.outputs, at%m.outputs
		want := float64(bias[output]) + float64(r.Offsets[output])
		for i, outlier := range transform.Outliers {
			if int(outlier) < inputs {
				want += float64(x[row*inputs+int(outlier)]) * float64(r.Outliers[output*quant.OutlierCount+i])
			}
		}
		for i := range m.width {
			input := (float64(a.values[row*m.width+i]) - 128) * float64(a.scales[row*blocks+i/block])
			want += input * float64(r.Values[output*m.width+i]) * float64(r.Scales[output*blocks+i/block])
		}
		if !near(got, want, 1e-5*(1+math.Abs(want))) {
			t.Fatalf("%d by %d: row %d, output %d is %g, want %g", m.outputs, inputs, row, output, got, want)
		}
	}
}

func TestInt8EqualsPlainLoops(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, random *rand.Rand) {
		for _, s := range productSizes {
			holdToPlainInt8(t, c, calibrated(random, s.inputs), normals(random, s.outputs*s.inputs, 0.03), normals(random, s.outputs, 1), normals(random, s.rows*s.inputs, 1), s.inputs)
		}
	})
}

func TestTheLargestSumsNeitherSaturateNorOverflow(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, random *rand.Rand) {
		const inputs, count = 704, 128
		transform := quant.NewTransform(inputs)
		// Rows that turn into few values of one size: each meets itself and its negative.
		var rows []float32
		for range count / 2 {
			row, share := make([]float32, inputs), random.Float64()
			for i := quant.HadamardSize; i < inputs; i++ {
				if random.Float64() < 2*share {
					row[i] = 1
				}
			}
			quant.Hadamard(row)
			for i := range row {
				row[i] *= transform.Factor[i] / 8
			}
			rows = append(rows, row...)
			for _, value := range row {
				rows = append(rows, -value)
			}
		}
		holdToPlainInt8(t, c, transform, rows, make([]float32, count), rows, inputs)
	})
}

// plainInt16 rounds each block of each row as int16.go describes.
func plainInt16(rows []float32, inputs int) (rounded, steps []float64) {
	for row := range slices.Chunk(rows, inputs) {
		for block := range slices.Chunk(row, int16Block) {
			var length, largest float64
			for _, value := range block {
				length = math.Hypot(length, float64(value))
				largest = max(largest, math.Abs(float64(value)))
			}
			step := max(max(length, 1e-15)/math.MaxInt16, largest/mostInt16Value)
			for _, value := range block {
				rounded, steps = append(rounded, math.Round(float64(value)/step)*step), append(steps, step)
			}
		}
	}
	return rounded, steps
}

func holdToPlainInt16(t *testing.T, c *Cores, values, bias, x []float32, inputs int) {
	out, _ := multiplied(c, Product{Matrix: packed(t, c, ops.Int16, nil, values, bias, inputs)}, x)
	weights, weightSteps := plainInt16(values, inputs)
	rows, rowSteps := plainInt16(x, inputs)
	for at, got := range out {
		row, output := at/len(bias)*inputs, at%len(bias)*inputs
		want, step := float64(bias[at%len(bias)]), 0.0
		for i := range inputs {
			want += rows[row+i] * weights[output+i]
			step = max(step, math.Abs(rows[row+i])*weightSteps[output+i], math.Abs(weights[output+i])*rowSteps[row+i])
		}
		// fp32 rounds a value that lies half way between two steps either way.
		if !near(got, want, 3*step+1e-6*math.Abs(want)) {
			t.Fatalf("%d by %d: sum %d is %g, want %g", len(bias), inputs, at, got, want)
		}
	}
}

func TestInt16EqualsPlainLoops(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, random *rand.Rand) {
		for _, s := range productSizes {
			holdToPlainInt16(t, c, normals(random, s.outputs*s.inputs, 0.03), normals(random, s.outputs, 1), normals(random, s.rows*s.inputs, 1), s.inputs)
		}
	})
}

func TestInt16HoldsTheLargestSumsZerosAndNaN(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, random *rand.Rand) {
		const inputs = 2 * int16Block
		// Each row meets itself, which gives the largest sum.
		spike, outlier := make([]float32, inputs), normals(random, inputs, 1)
		spike[3], outlier[300] = -1e6, 3000
		rows := slices.Concat(spike, outlier, slices.Repeat([]float32{-7}, inputs), slices.Repeat([]float32{7}, inputs), make([]float32, inputs))
		holdToPlainInt16(t, c, rows, make([]float32, 5), rows, inputs)

		m := packed(t, c, ops.Int16, nil, outlier, nil, inputs)
		spike[5] = float32(math.NaN())
		if out, _ := multiplied(c, Product{Matrix: m}, spike); !math.IsNaN(float64(out[0])) {
			t.Errorf("a NaN was rounded away, to %g", out[0])
		}
	})
}

func TestFloatsEqualPlainLoops(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, _ *rand.Rand) {
		for format, round := range map[ops.Format]func(float32) float32{
			ops.FP32: func(x float32) float32 { return x },
			ops.BF16: func(x float32) float32 { return bfloat16.FromFloat32(x).Float32() },
			ops.FP16: func(x float32) float32 { return quant.Float16(x).Float32() },
		} {
			// Seeded here, since the order of the formats varies.
			random := rand.New(rand.NewPCG(5, 5))
			for _, s := range productSizes {
				values, x, bias := normals(random, s.outputs*s.inputs, 0.03), normals(random, s.rows*s.inputs, 1), normals(random, s.outputs, 1)
				out, _ := multiplied(c, Product{Matrix: packed(t, c, format, nil, values, bias, s.inputs)}, x)
				for at, got := range out {
					row, output := at/s.outputs, at%s.outputs
					want := float64(bias[output])
					for i := range s.inputs {
						input := x[row*s.inputs+i]
						if format == ops.BF16 {
							input = round(input)
						}
						want += float64(input) * float64(round(values[output*s.inputs+i]))
					}
					if !near(got, want, 2e-5) {
						t.Fatalf("%+v in %s: row %d, output %d is %g, want %g", s, format, row, output, got, want)
					}
				}
			}
		}
	})
}

func TestBF16RoundsTiesToEvenAndKeepsNaN(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, _ *rand.Rand) {
		x := []float32{1 + 0x1p-8, 1 + 0x3p-8, -1 - 0x1p-8 - 0x1p-20, math.Float32frombits(0x7fffffff), lanes - 1: 0}
		c.toBF16(&x[0], &x[0], lanes)
		value := func(i int) float32 {
			return bfloat16.FromBits(uint16(math.Float32bits(x[i/2]) >> (i % 2 * 16))).Float32()
		}
		if value(0) != 1 || value(1) != 1+0x1p-6 || value(2) != -1-0x1p-7 || !math.IsNaN(float64(value(3))) {
			t.Errorf("got %g, %g, %g and %g", value(0), value(1), value(2), value(3))
		}
	})
}

func TestAnEpilogueEqualsItsStepsOneByOne(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, random *rand.Rand) {
		const rows, outputs, inputs = 9, 77, 96
		for format, transform := range map[ops.Format]*quant.Transform{ops.FP32: nil, ops.Int16: nil, ops.Int8: calibrated(random, inputs)} {
			matrix := func() *Matrix {
				return packed(t, c, format, transform, normals(random, outputs*inputs, 0.1), nil, inputs)
			}
			x := normals(random, rows*inputs, 1)
			p := Product{matrix(), matrix(), ops.GELU, normals(random, rows*outputs, 1), normals(random, rows*outputs, 1)}
			got, _ := multiplied(c, p, x)
			want, _ := multiplied(c, Product{Matrix: p.Matrix}, x)
			gate, _ := multiplied(c, Product{Matrix: p.Gate}, x)
			c.Map(ops.GELU, want, want, want)
			for i := range want {
				want[i] = float32(want[i]*gate[i]*p.Times[i]) + p.Plus[i]
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", format, got[:4], want[:4])
			}
		}
	})
}

func TestALastInt16TileMayHaveAnyNumberOfRows(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, random *rand.Rand) {
		const inputs, outputs = 272, 64
		values, bias := normals(random, outputs*inputs, 0.03), normals(random, outputs, 1)
		for rows := 1; rows <= 2*tileRows; rows++ {
			holdToPlainInt16(t, c, values, bias, normals(random, rows*inputs, 1), inputs)
		}
	})
}
