package nn

import (
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"gavel/internal/machine"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/internal/ops"
	"gavel/model/internal/quant"
	"gavel/weights"
)

type given struct {
	floats []float32
	ints   []int32
	dims   []int
}

func normals(random *rand.Rand, dims ...int) given {
	values := make([]float32, ops.Shape{Dims: dims}.Size())
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return given{floats: values, dims: dims}
}

type stored map[string]given

func (s stored) Names() []string { return nil }

func (s stored) Tensor(name string) (weights.Tensor, bool) {
	g, ok := s[name]
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(g.floats))), 4*len(g.floats))
	return weights.Tensor{Name: name, DType: "F32", Shape: g.dims, Data: data}, ok
}

// evaluate runs the stage that bind makes, and returns its outputs end to end. int8 is
// calibrated on the same inputs.
func evaluate(t *testing.T, kind string, precision device.Precision, tensors stored, bind func(*Scope) Forward, inputs ...given) (values []float32) {
	t.Helper()
	target := Target{Device: testdevice.Open(t, kind), Precision: precision}
	loader := target.Loader(tensors)
	scope := loader.Scope("")
	stage := scope.Stage("test", bind(scope))
	run := func(p *Pass) {
		values = nil
		var arrays []*Array
		for _, input := range inputs {
			if input.ints != nil {
				arrays = append(arrays, p.Ints(input.ints, input.dims...))
			} else {
				arrays = append(arrays, p.Floats(input.floats, input.dims...))
			}
		}
		for _, output := range stage.Run(p, arrays...) {
			values = append(values, p.Read(output)...)
		}
	}
	if err := target.Prepare(t.Context(), loader, Passes{Sample: run, First: run}); err != nil {
		t.Fatal(err)
	}
	if err := Compute(t.Context(), target.Device, run, nil); err != nil {
		t.Fatal(err)
	}
	return values
}

func weightless(forward Forward) func(*Scope) Forward { return func(*Scope) Forward { return forward } }

// distance is the largest difference, as a share of want's rms. It is NaN if any value is.
func distance(got, want []float32) float64 {
	if len(got) != len(want) {
		return math.Inf(1)
	}
	var largest, squares float64
	for i := range want {
		largest, squares = max(largest, math.Abs(float64(got[i]-want[i]))), squares+float64(want[i]*want[i])
	}
	return largest / math.Sqrt(squares/float64(len(want)))
}

func TestDeltaRuleEqualsTheRecurrence(t *testing.T) {
	const rows, length, keyHeads, heads, keySize, valueSize = 2, 192, 2, 4, 32, 128
	for name, c := range map[string]struct{ spread, logDecay, beta float64 }{
		"ordinary":                      {1, -0.3, 0.5},
		"keys alike and decay near one": {0.02, -1e-4, 0.99},
		"decay near zero":               {1, -40, 0.5},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		q, k, v := normals(random, rows, length, keyHeads, keySize), normals(random, rows, length, keyHeads, keySize), normals(random, rows, length, heads, valueSize)
		logDecay, beta, state := normals(random, rows, length, heads), normals(random, rows, length, heads), normals(random, 1, heads, keySize, valueSize)
		shared := normals(random, keySize)
		for i := range k.floats {
			k.floats[i] = float32(1-c.spread)*shared.floats[i%keySize] + float32(c.spread)*k.floats[i]
		}
		for i := range beta.floats {
			logDecay.floats[i], beta.floats[i] = float32(c.logDecay*math.Pow(random.Float64(), 3)), float32(c.beta+0.01*random.Float64())
		}

		unit := func(values []float32) (scaled []float64) {
			squares := 1e-6
			for _, value := range values {
				squares += float64(value) * float64(value)
			}
			for _, value := range values {
				scaled = append(scaled, float64(value)/math.Sqrt(squares))
			}
			return scaled
		}
		out, last := make([]float32, len(v.floats)), slices.Clone(state.floats)
		for lane := range rows * heads * valueSize {
			row, head, j := lane/heads/valueSize, lane/valueSize%heads, lane%valueSize
			s := make([]float64, keySize) // one column of the state
			for i := range s {
				s[i] = float64(state.floats[(head*keySize+i)*valueSize+j])
			}
			for token := row * length; token < (row+1)*length; token++ {
				at, keyAt := token*heads+head, (token*keyHeads+head/(heads/keyHeads))*keySize
				query, key := unit(q.floats[keyAt:][:keySize]), unit(k.floats[keyAt:][:keySize])
				delta, read := float64(v.floats[at*valueSize+j]), 0.0
				for i := range s {
					s[i] *= math.Exp(float64(logDecay.floats[at]))
					delta -= s[i] * key[i]
				}
				for i := range s {
					s[i] += key[i] * float64(beta.floats[at]) * delta
					read += s[i] * query[i]
				}
				out[at*valueSize+j] = float32(read / math.Sqrt(keySize))
			}
			for i := 0; row == 0 && i < keySize; i++ {
				last[(head*keySize+i)*valueSize+j] = float32(s[i])
			}
		}

		for _, kind := range testdevice.All {
			t.Run(name+"/"+kind, func(t *testing.T) {
				got := evaluate(t, kind, device.FP32, nil, weightless(func(in []Tensor) []Tensor {
					out, next := DeltaRule(in[0], in[1], in[2], in[3], in[4], in[5], Tensor{})
					return []Tensor{out, next}
				}), q, k, v, logDecay, beta, state)
				if d := max(distance(got[:len(out)], out), distance(got[len(out):], last)); !(d < 1e-4) {
					t.Errorf("off by %g", d)
				}
			})
		}
	}
}

func TestWindowAttentionEqualsPlainLoops(t *testing.T) {
	// The second is longer than one of cuDNN's spans.
	for _, length := range []int{328, 1100} {
		holdWindowAttention(t, length)
	}
}

func holdWindowAttention(t *testing.T, length int) {
	const reach = 64
	random := rand.New(rand.NewPCG(2, 2))
	inputs := []given{normals(random, 2, length, 2, 64), normals(random, 2, length, 2, 64), normals(random, 2, length, 2, 64), {ints: []int32{int32(length), 70}, dims: []int{2}}}
	q, k, v := inputs[0].floats, inputs[1].floats, inputs[2].floats
	want := make([]float32, (length+70)*2*64)
	for at := 0; at < len(want); at += 64 {
		row, query, total := at/128/length, at/128%length, 0.0
		sums := make([]float64, 64)
		for key := max(query-reach, 0); key < min(query+reach+1, int(inputs[3].ints[row])); key++ {
			first, score := at+(key-query)*128, 0.0
			for i := range sums {
				score += float64(q[at+i] * k[first+i])
			}
			total += math.Exp(score / 8)
			for i := range sums {
				sums[i] += math.Exp(score/8) * float64(v[first+i])
			}
		}
		for i, sum := range sums {
			want[at+i] = float32(sum / total)
		}
	}
	for _, kind := range testdevice.All {
		t.Run(kind, func(t *testing.T) {
			got := evaluate(t, kind, device.FP32, nil, weightless(func(in []Tensor) []Tensor {
				return []Tensor{WindowAttention(in[0], in[1], in[2], in[3], reach)}
			}), inputs...)
			if d := distance(got[:len(want)], want); !(d < 1e-4) {
				t.Errorf("off by %g", d)
			}
			if math.IsNaN(distance(got, got)) {
				t.Error("padding that sees no key became NaN")
			}
		})
	}
}

func TestInt8EqualsItsTwinAndSurvivesOutliers(t *testing.T) {
	const rows, in, out = 40, 600, 128
	random := rand.New(rand.NewPCG(3, 3))
	tensors := stored{"m.weight": normals(random, out, in), "m.bias": normals(random, out)}
	x := normals(random, 1, rows, in)
	// What real encoders have, each of which needs a part of the recipe: a huge value
	// in a few tokens, channels far from 0, and loud channels that faint weights read.
	x.floats[77] = 3000
	for channel := 100; channel < 200; channel++ {
		for row := range rows {
			x.floats[row*in+channel] *= 30
			x.floats[row*in+channel+100] += 20
		}
		for row := range out {
			tensors["m.weight"].floats[row*in+channel] /= 30
		}
	}
	bind := func(s *Scope) Forward { return first(s.Linear("m", in, out, true).Forward) }
	want, got := evaluate(t, device.CPU, device.FP32, tensors, bind, x), map[string][]float32{}
	for _, kind := range []string{device.CPU, testdevice.Engine, testdevice.Plain} {
		got[kind] = evaluate(t, kind, device.Int8, tensors, bind, x)
		for at := range want {
			// An ordinary output's deviation is √600, about 24.
			if off := math.Abs(float64(got[kind][at] - want[at])); !(off < 1.5) {
				t.Fatalf("%s: value %d is off fp32's by %g", kind, at, off)
			}
		}
	}
	// An activation on a rounding tie may go either way.
	if d := distance(got[testdevice.Engine], got[testdevice.Plain]); !(d < 0.001) {
		t.Errorf("the fused product is off its plain twin by %g", d)
	}
}

type memoryStore map[string][]byte

func (s memoryStore) Map(string, int) ([]byte, func()) { return nil, nil }

func (s memoryStore) Fill(key string, parts [][]byte, prepare func()) {
	data, found := s[key]
	if !found {
		prepare()
		s[key] = slices.Concat(parts...)
	}
	for _, part := range parts {
		data = data[copy(part, data):]
	}
}

func TestStoredInt8IsUsedOnlyWithItsOwnCalibration(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	tensors, x, store := stored{"m.weight": normals(random, 64, 128)}, normals(random, 1, 9, 128), memoryStore{}
	start := func(precision device.Precision, sample given) (values []float32, sampled bool) {
		target := Target{Device: testdevice.Default(t), Precision: precision, Store: store}
		loader := target.Loader(tensors)
		scope := loader.Scope("")
		stage := scope.Stage("test", first(scope.Linear("m", 128, 64, false).Forward))
		if err := target.Prepare(t.Context(), loader, Passes{
			Sample: func(p *Pass) { sampled = true; stage.Run(p, p.Floats(sample.floats, sample.dims...)) },
			First:  func(p *Pass) { values = p.Read(stage.Run(p, p.Floats(x.floats, x.dims...))[0]) },
		}); err != nil {
			t.Fatal(err)
		}
		return values, sampled
	}
	want, _ := start(device.FP32, x)
	cold, _ := start(device.Int8, normals(random, 1, 30, 128))
	if warm, sampled := start(device.Int8, x); sampled || !slices.Equal(cold, warm) {
		t.Errorf("a second start calibrated (%t), or is off by %g", sampled, distance(warm, cold))
	}
	maps.DeleteFunc(store, func(key string, _ []byte) bool { return strings.Contains(key, "calibration") })
	if again, sampled := start(device.Int8, x); !sampled || !(distance(again, want) < 0.06) {
		t.Errorf("with its calibration lost (%t), int8 is off by %g", sampled, distance(again, want))
	}
}

func TestFloatProductsEqualTheirTwins(t *testing.T) {
	const rows, in, out = 11, 1104, 128
	random := rand.New(rand.NewPCG(6, 6))
	tensors := stored{"m.weight": normals(random, 2*out, in), "m.bias": normals(random, 2*out)}
	x := normals(random, 1, rows, in)
	// Both precisions read one input, which each must get in its own format.
	bind := func(s *Scope) Forward {
		reduced, exact := s.Split("m", in, true, 2, out/2, out/2), s.FP32().Linear("m", in, 2*out, true)
		return func(in []Tensor) []Tensor {
			return []Tensor{reduced[0].Forward(in[0]), exact.Forward(in[0]), reduced[1].Forward(in[0])}
		}
	}
	for _, precision := range []device.Precision{device.FP32, device.BF16, device.FP16} {
		// The kernels leave the input of an fp16 product as it is.
		for i := 0; precision == device.FP16 && i < len(x.floats); i++ {
			x.floats[i] = quant.Float16(x.floats[i]).Float32()
		}
		if d := distance(evaluate(t, device.CPU, precision, tensors, bind, x), evaluate(t, testdevice.Plain, precision, tensors, bind, x)); !(d < 2e-5) {
			t.Errorf("%s is off its plain twin by %g", precision, d)
		}
	}
}

func TestFusedLayersEqualTheirPlainTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for _, width := range []int{12, 128} {
		tensors := stored{"n.weight": normals(random, width), "m.weight": normals(random, 3*width, width), "c.weight": normals(random, width, 1, 4)}
		for i := range tensors["m.weight"].floats {
			tensors["m.weight"].floats[i] /= float32(math.Sqrt(float64(width)))
		}
		past := normals(random, 1, 80, 2, width/2)
		inputs := []given{normals(random, 2, 9, width), normals(random, 2, 9, width/4), {ints: []int32{9, 4}, dims: []int{2}}, {ints: []int32{7}}, past, normals(random, 1, 3, width)}
		bind := func(s *Scope) Forward {
			norm, m, conv := s.RMSNorm("n", width, 1e-6, 0), s.Split("m", width, false, 1, width, width, width), s.Convs("c", 4, width)[0]
			return func(in []Tensor) []Tensor {
				x, u := in[0], norm.Forward(in[0])
				turned := func(i int) Tensor { return Rotate(m[i].Forward(u).Heads(width/2), in[1]) }
				twice, key := m[0].Forward(u), turned(1)
				filtered, history := conv.Forward(x, in[5], in[3])
				return []Tensor{
					x.Add(m[2].Forward(GELU(m[0].Forward(u)).Mul(m[1].Forward(u)))),
					x.Mul(Sigmoid(m[0].Forward(u))).Add(x).Mul(x),
					ReLU(SiLU(m[0].Forward(x)).Mul(m[1].Forward(u))),
					SiLU(twice).Add(twice), SiLU(filtered), history, x, key, key,
					Attention(turned(0), turned(1), x.Heads(width/2), in[2]),
					CausalAttention(turned(0), key, x.Heads(width/2), in[3], []Tensor{in[4], in[4]}),
				}
			}
		}
		if d := distance(evaluate(t, device.CPU, device.FP32, tensors, bind, inputs...), evaluate(t, testdevice.Plain, device.FP32, tensors, bind, inputs...)); !(d < 1e-4) {
			t.Errorf("at width %d, off by %g", width, d)
		}
	}
}

func TestAWrongShapeIsAnErrorAndNoPanic(t *testing.T) {
	target := Target{Device: testdevice.Default(t), Precision: device.FP32}
	stage := target.Loader(stored{}).Scope("").Stage("sum", func(in []Tensor) []Tensor { return []Tensor{in[0].Add(in[1])} })
	err := Compute(t.Context(), target.Device, func(p *Pass) {
		stage.Run(p, p.Floats(make([]float32, 2), 2), p.Floats(make([]float32, 3), 3))
	}, nil)
	if err == nil {
		t.Error("two values were added to three")
	}
}

func TestSmallKernelsEqualTheirPlainTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	tensors := stored{"n.weight": normals(random, 192), "n.bias": normals(random, 192), "c.weight": normals(random, 192, 1, 4)}
	x, table, history := normals(random, 3, 8, 192), normals(random, 2, 8, 32), normals(random, 1, 3, 192)
	wide := slices.Clone(tensors["n.weight"].floats)
	wide[0], wide[1], wide[2] = 300, -300, 0 // so that the activations meet their extremes
	tensors["wide.weight"] = given{floats: wide, dims: []int{192}}
	for name, op := range map[string]func(s *Scope) Forward{
		"layer norm": func(s *Scope) Forward { return first(s.LayerNorm("n", 192, 1e-5, true).Forward) },
		"rms norm":   func(s *Scope) Forward { return first(s.RMSNorm("n", 192, 1e-6, 1).Forward) },
		"activations": func(s *Scope) Forward {
			norm := s.RMSNorm("wide", 192, 1e-6, 0)
			return func(in []Tensor) []Tensor {
				u := norm.Forward(in[0])
				return []Tensor{GELU(u), SiLU(u), ReLU(u), u.Add(in[0]), u.Mul(in[0])}
			}
		},
		"partial rope": weightless(func(in []Tensor) []Tensor { return []Tensor{Rotate(in[0].Heads(96), in[1])} }),
		"convolution": func(s *Scope) Forward {
			conv := s.Convs("c", 4, 192)[0]
			return func(in []Tensor) []Tensor {
				y, next := conv.Forward(in[0], in[2], in[3])
				return []Tensor{y, next}
			}
		},
	} {
		for _, tokens := range []int32{1, 3, 8} {
			inputs := []given{x, table, history, {ints: []int32{tokens}}}
			got, want := evaluate(t, device.CPU, device.Int8, tensors, op, inputs...), evaluate(t, testdevice.Plain, device.FP32, tensors, op, inputs...)
			for i := range want {
				if !(math.Abs(float64(got[i]-want[i])) < 1e-5*(1+math.Abs(float64(want[i])))) {
					t.Fatalf("%s, with %d tokens: value %d is %g, want %g", name, tokens, i, got[i], want[i])
				}
			}
		}
	}
}

func first(op func(Tensor) Tensor) Forward {
	return func(in []Tensor) []Tensor { return []Tensor{op(in[0])} }
}

func TestClosingADeviceGivesItsWeightsBack(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes pages back at once")
	}
	const size = 4096 // 64 MiB in fp32
	tensors := stored{"m.weight": {floats: slices.Repeat([]float32{1}, size*size), dims: []int{size, size}}}
	resident := func() int64 {
		debug.FreeOSMemory()
		return machine.Resident()
	}
	before := resident()
	for _, kind := range []string{device.CPU, testdevice.Engine} {
		t.Run(kind, func(t *testing.T) {
			bind := func(s *Scope) Forward { return first(s.Linear("m", size, size, false).Forward) }
			evaluate(t, kind, device.FP32, tensors, bind, given{floats: make([]float32, 8*size), dims: []int{8, size}})
		})
		if kept := resident() - before; kept > 32<<20 {
			t.Errorf("%s stayed resident after %s", machine.Size(kept), kind)
		}
	}
	runtime.KeepAlive(tensors)
}
