package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gavel/model/internal/ops"
)

// inEachSet runs a test with each set of kernels, and skips those that this processor lacks.
func inEachSet(t *testing.T, test func(*testing.T, *Cores, *rand.Rand)) {
	for _, set := range Sets {
		t.Run(string(set), func(t *testing.T) {
			if err := set.Check(); err != nil {
				t.Skipf("SKIPPED the %s kernels, which this processor lacks", set)
			}
			cores := NewCores(set, 3)
			defer cores.Close()
			test(t, cores, rand.New(rand.NewPCG(1, 1)))
		})
	}
}

// `make test` prints this, since a run that passes shows no skips.
func TestWhichSetsRun(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, _ *rand.Rand) {
		out := []float32{0}
		c.Map(ops.Add, out, []float32{1}, []float32{2})
		if out[0] != 3 {
			t.Fatalf("1 + 2 is %g", out[0])
		}
		t.Logf("tested the %s kernels", c.Set)
	})
}

func normals(random *rand.Rand, n int, deviation float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64() * deviation)
	}
	return values
}

func near(got float32, want, tolerance float64) bool { return math.Abs(float64(got)-want) <= tolerance }

var plainFuncs = map[ops.Func]func(x, y float64) float64{
	ops.Add:      func(x, y float64) float64 { return x + y },
	ops.Mul:      func(x, y float64) float64 { return x * y },
	ops.Neg:      func(x, _ float64) float64 { return -x },
	ops.Softplus: func(x, _ float64) float64 { return math.Log(1 + math.Exp(x)) },
	ops.Sigmoid:  func(x, _ float64) float64 { return 1 / (1 + math.Exp(-x)) },
	ops.ReLU:     func(x, _ float64) float64 { return max(x, 0) },
	ops.SiLU:     func(x, _ float64) float64 { return x / (1 + math.Exp(-x)) },
	ops.GELU:     func(x, _ float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 },
}

func TestMapEqualsTheFormulasAndKeepsNaN(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, random *rand.Rand) {
		const n = 8192 + 13
		x, y, out := normals(random, n, 4), normals(random, n, 1), make([]float32, n)
		copy(x, []float32{float32(math.NaN()), 300, -300, 0})
		for f, plain := range plainFuncs {
			if c.Map(f, out, x, y); !math.IsNaN(float64(out[0])) {
				t.Errorf("function %d made %g of NaN", f, out[0])
			}
			for i := 1; i < n; i++ {
				if want := plain(float64(x[i]), float64(y[i])); !near(out[i], want, 1e-6*(1+math.Abs(want))) {
					t.Fatalf("function %d of %g is %g, want %g", f, x[i], out[i], want)
				}
			}
		}
	})
}

func TestAttentionEqualsPlainLoops(t *testing.T) {
	inEachSet(t, func(t *testing.T, c *Cores, random *rand.Rand) {
		for trial := range 60 {
			a := &Attention{Rows: 2, Keys: 1 + random.IntN(200), Heads: 4, KeyHeads: 2 << random.IntN(2), Size: []int{20, 64, 128}[random.IntN(3)]}
			a.Queries, a.Lengths = a.Keys, []int32{int32(a.Keys), int32(1 + random.IntN(a.Keys))}
			switch trial % 3 {
			case 0:
				a.Queries, a.Back, a.Ahead = 1+random.IntN(40), a.Keys+40, a.Keys+40
			case 1:
				a.Back = random.IntN(70)
				a.Ahead = a.Back
			default:
				a.Past = random.IntN(2) * random.IntN(200)
				a.Back = a.Past + a.Keys
			}
			perKey := a.KeyHeads * a.Size
			a.Q = normals(random, a.Rows*a.Queries*a.Heads*a.Size, []float64{1, 30}[random.IntN(2)])
			a.K, a.V = normals(random, a.Rows*a.Keys*perKey, 1), normals(random, a.Rows*a.Keys*perKey, 1)
			a.PastK, a.PastV = normals(random, a.Past*perKey, 1), normals(random, a.Past*perKey, 1)
			out := normals(random, len(a.Q), 1)
			c.Attend(a, out)
			for at := 0; at < len(out); at += a.Size {
				for i, want := range plainAttention(a, at) {
					if !near(out[at+i], want, 1e-4) {
						t.Fatalf("trial %d: value %d is %g, want %g", trial, at+i, out[at+i], want)
					}
				}
			}
			// What one call leaves behind must not reach the next.
			for _, w := range c.workers {
				for _, s := range [][]float32{w.own.keys, w.own.values, w.scores, w.queries, w.sums, w.row} {
					copy(s, slices.Repeat([]float32{float32(math.NaN())}, len(s)))
				}
			}
		}
	})
}

// plainAttention is the result for the query that starts at a place in Q.
func plainAttention(a *Attention, at int) []float64 {
	head, query, row := at/a.Size%a.Heads, at/a.Size/a.Heads%a.Queries, at/a.Size/a.Heads/a.Queries
	want, total := make([]float64, a.Size), math.SmallestNonzeroFloat64
	for key := max(query-a.Back, -a.Past); key < min(query+a.Ahead+1, int(a.Lengths[row])); key++ {
		k, v, token := a.K, a.V, row*a.Keys+key
		if key < 0 {
			k, v, token = a.PastK, a.PastV, a.Past+key
		}
		first, score := (token*a.KeyHeads+head*a.KeyHeads/a.Heads)*a.Size, 0.0
		for i := range a.Size {
			score += float64(a.Q[at+i]) * float64(k[first+i])
		}
		weight := math.Exp(score / math.Sqrt(float64(a.Size)))
		total += weight
		for i := range want {
			want[i] += weight * float64(v[first+i])
		}
	}
	for i := range want {
		want[i] /= total
	}
	return want
}

func TestASetThatIsUnknownOrMissingIsRefused(t *testing.T) {
	for _, set := range append(slices.Clone(Sets), "sse") {
		if err := set.Check(); (err == nil) != slices.Contains(Supported(), set) {
			t.Errorf("%s: %v", set, err)
		}
	}
}

func TestASimulationOverlapsTasksButNotWhatLiesBetweenThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewCores(AVX2, 1)
		got := c.Simulate(4, func() {
			c.each(5, func(*worker, int) { time.Sleep(time.Second) })
			time.Sleep(10 * time.Second)
		})
		if want := (Schedule{Work: 15 * time.Second, CriticalPath: 12 * time.Second, Barriers: 1}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestAPanicOnAnyThreadReachesTheCallerAndThePoolGoesOn(t *testing.T) {
	c := NewCores(AVX2, 2)
	defer c.Close()
	helperFailed := make(chan struct{})
	fail := sync.OnceFunc(func() { close(helperFailed) })
	var cause any
	for cause == nil { // The helper may sleep through a job.
		func() {
			defer func() { cause = recover() }()
			c.each(2, func(w *worker, _ int) {
				if w.number > 0 {
					fail()
					panic("on a helper")
				}
				select {
				case <-helperFailed:
				case <-time.After(10 * time.Millisecond):
				}
			})
		}()
	}
	var done atomic.Int64
	c.each(100, func(*worker, int) { done.Add(1) })
	if cause != "on a helper" || done.Load() != 100 {
		t.Errorf("recovered %v, and then %d of 100 tasks ran", cause, done.Load())
	}
}
