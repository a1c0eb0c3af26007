package parity_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/nn"
	"gavel/model/parity"
)

// moveOnReordering asks all questions together, and then each alone with its options shuffled.
func moveOnReordering(t *testing.T, m model.Model, request *model.Request) (float64, model.Usage) {
	var report parity.Report
	want, random := testutil.Must(model.Decide(t.Context(), m, request)), rand.New(rand.NewPCG(7, 8))
	for i, q := range request.Questions {
		var moved []float64
		q.Options = nil
		for _, option := range random.Perm(len(request.Questions[i].Options)) {
			q.Options, moved = append(q.Options, request.Questions[i].Options[option]), append(moved, want.Answers[i].Probabilities[option])
		}
		alone := *request
		alone.Questions = []model.Question{q}
		report.Note(q.ID, testutil.Must(model.Decide(t.Context(), m, &alone)).Answers[0].Probabilities, moved)
	}
	return report.LargestMove, want.Usage
}

func TestReorderingParallelOptionsOnlyReordersTheAnswer(t *testing.T) {
	load := func(t *testing.T, name, kind string) (model.Model, *model.Request) {
		target := nn.Target{Device: testdevice.Open(t, kind), Precision: device.FP32, CompileOnDemand: true}
		return familytest.LoadTiny(t, name, target, family.Options{}), randomRequest(rand.New(rand.NewPCG(5, 6)), 30, 4)
	}
	for _, kind := range testdevice.All {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			m, request := load(t, "laya-parallel", kind)
			if move, _ := moveOnReordering(t, m, request); move > 1e-5 {
				t.Errorf("a probability moved by %g", move)
			}
		})
	}
	t.Run("in rounds", func(t *testing.T) {
		m, request := load(t, "laya-parallel", device.CPU)
		request.Overflow, request.Questions = model.OverflowFit, request.Questions[:1]
		for option := range 90 {
			request.Questions[0].Options = append(request.Questions[0].Options, model.Option{Label: fmt.Sprint("more", option)})
		}
		if move, usage := moveOnReordering(t, m, request); move > 1e-5 || len(usage.Narrowed) != 1 {
			t.Errorf("a probability moved by %g, with usage %+v", move, usage)
		}
	})
	t.Run("unlike sequential ones", func(t *testing.T) {
		m, request := load(t, "laya-english", device.CPU)
		if move, _ := moveOnReordering(t, m, request); move < 0.01 {
			t.Errorf("a probability moved by only %g, so this test shows nothing", move)
		}
	})
}
