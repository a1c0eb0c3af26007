package parity_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/nn"
	"gavel/model/queueing"
)

// No test in this file is parallel, since the process has one count of executions.

func counted(work func()) int {
	before := queueing.Executions.Load()
	work()
	return int(queueing.Executions.Load() - before)
}

func eachWholeDevice(t *testing.T, test func(*testing.T, nn.Target)) {
	for _, kind := range testdevice.All {
		if kind == testdevice.GraphMode || kind == device.XLA || kind == device.Metal {
			t.Run(kind, func(t *testing.T) {
				test(t, nn.Target{Device: testdevice.Open(t, kind), Precision: device.FP32, CompileOnDemand: true})
			})
		}
	}
}

func TestARequestIsOneExecution(t *testing.T) {
	eachWholeDevice(t, func(t *testing.T, target nn.Target) {
		for _, name := range families {
			m := familytest.LoadTiny(t, name, target, family.Options{StateCache: 1 << 30})
			request := randomRequest(rand.New(rand.NewPCG(1, 2)), 30, 3)
			for again := range 2 {
				var result *model.Result
				if n := counted(func() { result = testutil.Must(model.Decide(t.Context(), m, request)) }); n != 1 {
					t.Errorf("%s took %d executions", name, n)
				}
				if result.Usage.StateCached != (again == 1 && m.Info().Family == "kev") {
					t.Errorf("%s, request %d: %+v", name, again, result.Usage)
				}
			}
		}
	})
}

// kevRows makes a state of the first length, and a question of each of the others.
func kevRows(seed uint64, lengths ...int) (rows []model.Row) {
	random := rand.New(rand.NewPCG(seed, 0))
	tokens := func(count int) (ids []int32) {
		for range count {
			ids = append(ids, random.Int32N(200))
		}
		return ids
	}
	state := tokens(lengths[0])
	for _, length := range lengths[1:] {
		rows = append(rows, model.Row{Prefix: state, Tokens: tokens(length), Markers: []int{0, length / 2, length - 1}})
	}
	return rows
}

// The cpu device reads each state and then its questions, and knows nothing of packs.
func TestPacksEqualStatesReadOneByOne(t *testing.T) {
	eachWholeDevice(t, func(t *testing.T, target nn.Target) {
		const name = "kev-qwen35"
		m := familytest.LoadTiny(t, name, target, family.Options{StateCache: 1 << 30})
		exact := familytest.LoadTiny(t, name, nn.Target{Device: testdevice.Default(t), Precision: device.FP32}, family.Options{})
		for _, c := range []struct {
			name               string
			states             [][]int
			executions, cached int
		}{
			{"states share a pass, also when shorter than the convolution", [][]int{{1, 2, 33}, {150, 32}, {0, 9}, {2, 5, 1}, {32, 70}}, 1, 0},
			{"the longest of them was cached", [][]int{{150, 32, 3, 260}}, 1, 3},
			{"a cached state has its own pass, and short ones are read again", [][]int{{1, 2, 33}, {150, 32, 3, 260}, {2, 5, 300}}, 2, 3},
			{"questions ride in the last piece", [][]int{{513, 400, 40}}, 2, 0},
			{"a long state was cached", [][]int{{513, 500}}, 1, 1},
			{"questions that do not fit follow", [][]int{{40, 500, 400, 480}}, 2, 0},
			{"a question beyond a pack is read in pieces", [][]int{{40, 1500}}, 3, 1},
		} {
			var rows []model.Row
			for _, lengths := range c.states {
				rows = append(rows, kevRows(uint64(lengths[0]), lengths...)...)
			}
			var got []model.Output
			n, cached := counted(func() { got = testutil.Must(m.Run(t.Context(), rows)) }), 0
			for i, want := range testutil.Must(exact.Run(t.Context(), rows)) {
				for j, logit := range want.Logits {
					if !(math.Abs(float64(got[i].Logits[j]-logit)) < 1e-4*(1+math.Abs(float64(logit)))) {
						t.Errorf("%s: row %d has %v, want %v", c.name, i, got[i].Logits, want.Logits)
						break
					}
				}
				if got[i].PrefixCached {
					cached++
				}
			}
			if n != c.executions || cached != c.cached {
				t.Errorf("%s: %d executions and %d cached rows, want %d and %d", c.name, n, cached, c.executions, c.cached)
			}
		}
	})
}
