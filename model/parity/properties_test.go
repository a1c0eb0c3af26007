package parity_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/nn"
	"gavel/model/parity"
)

// One of each backbone, with every kind of layer.
var families = []string{"laya-english", "kev-qwen35"}

func words(random *rand.Rand, count int) model.Value {
	known := strings.Fields("the card was late and my order has no refund so which team can help today")
	picked := make([]string, count)
	for i := range picked {
		picked[i] = known[random.IntN(len(known))]
	}
	return model.Text(strings.Join(picked, " "))
}

func randomRequest(random *rand.Rand, stateWords, questions int) *model.Request {
	request := &model.Request{State: words(random, random.IntN(stateWords)), Overflow: model.OverflowTruncate}
	for i := range questions {
		q := model.Question{ID: fmt.Sprint("q", i), Type: model.Choice, Instructions: words(random, 1+random.IntN(12))}
		for option := range 2 + random.IntN(6) {
			q.Options = append(q.Options, model.Option{Label: fmt.Sprint("o", option), Description: words(random, random.IntN(5))})
		}
		request.Questions = append(request.Questions, q)
	}
	return request
}

func TestAQuestionAloneEqualsItAmongOthers(t *testing.T) {
	for _, kind := range testdevice.All {
		for _, name := range families {
			t.Run(kind+"/"+name, func(t *testing.T) {
				t.Parallel()
				m := familytest.LoadTiny(t, name, nn.Target{Device: testdevice.Open(t, kind), Precision: device.FP32, CompileOnDemand: true}, family.Options{})
				holdAloneToTogether(t, m, 1e-5)
			})
		}
	}
	// Scales are per token, so a batch changes only what a rounding tie decides.
	t.Run("int8", func(t *testing.T) {
		holdAloneToTogether(t, familytest.LoadTiny(t, "laya-english", nn.Target{Device: testdevice.Open(t, device.CPU), Precision: device.Int8}, family.Options{}), 0.02)
	})
	t.Run("int16", func(t *testing.T) {
		dev := testdevice.Open(t, device.CPU)
		if err := dev.Check(device.Int16); err != nil {
			t.Skip(err)
		}
		holdAloneToTogether(t, familytest.LoadTiny(t, "laya-english", nn.Target{Device: dev, Precision: device.Int16}, family.Options{}), 1e-5)
	})
}

func holdAloneToTogether(t *testing.T, m model.Model, move float64) {
	request := randomRequest(rand.New(rand.NewPCG(1, 2)), 30, 15)
	var report parity.Report
	for i, among := range testutil.Must(model.Decide(t.Context(), m, request)).Answers {
		alone := *request
		alone.Questions = request.Questions[i : i+1]
		report.Note(among.ID, among.Probabilities, testutil.Must(model.Decide(t.Context(), m, &alone)).Answers[0].Probabilities)
	}
	if err := report.Within(parity.Tolerance{Move: move, Tie: 2 * move}); err != nil {
		t.Error(err)
	}
}

func TestAPassThatGivesWayKeepsItsAnswers(t *testing.T) {
	for _, name := range families {
		for _, precision := range []device.Precision{device.FP32, device.Int8} {
			m := familytest.LoadTiny(t, name, nn.Target{Device: testdevice.Default(t), Precision: precision}, family.Options{})
			random, pauses := rand.New(rand.NewPCG(5, 6)), 0
			request := randomRequest(random, 60, 2)
			ctx := testdevice.AlwaysPreempted(t.Context(), func() {
				testutil.Must(model.Decide(t.Context(), m, randomRequest(random, 80, 1)))
				pauses++
			})
			want := testutil.Must(model.Decide(t.Context(), m, request)).Answers
			if diff := cmp.Diff(want, testutil.Must(model.Decide(ctx, m, request)).Answers); diff != "" || pauses == 0 {
				t.Errorf("%s in %s, after %d pauses: %s", name, precision, pauses, diff)
			}
		}
	}
}

// The precision probe counts on this, as does a server that has just started.
func TestOneShapeServesRequestsOfAnyOrdinaryLength(t *testing.T) {
	for _, name := range families {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dev := testdevice.Open(t, testdevice.GraphMode)
			m := familytest.LoadTiny(t, name, nn.Target{Device: dev, Precision: device.FP32, OneShape: true}, family.Options{StateCache: 1 << 20})
			exact := familytest.LoadTiny(t, name, nn.Target{Device: testdevice.Default(t), Precision: device.FP32}, family.Options{})
			random := rand.New(rand.NewPCG(3, 4))
			var report parity.Report
			for range 12 {
				request := randomRequest(random, 1<<random.IntN(8), 1+random.IntN(5))
				want := testutil.Must(model.Decide(t.Context(), exact, request)).Answers
				for i, got := range testutil.Must(model.Decide(t.Context(), m, request)).Answers {
					report.Note(got.ID, got.Probabilities, want[i].Probabilities)
				}
			}
			if err := report.Within(parity.ToleranceFor(m.Info().Family, device.FP32)); err != nil || dev.Compiled() != 1 {
				t.Errorf("%d graphs: %v", dev.Compiled(), err)
			}
		})
	}
}
