package catalog

import (
	"context"
	"math"
	"slices"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/tiny"
)

func TestAutoTakesTheFirstPrecisionWithinItsLimit(t *testing.T) {
	type trials = map[device.Precision]trial
	for _, c := range []struct {
		trials trials
		want   device.Precision
	}{
		{trials{"int8": {Error: 0.016}}, "int8"},
		{trials{"int8": {Error: 0.019}, "hybrid": {Error: 0.016}}, "hybrid"},
		{trials{"int8": {skipped: "too coarse"}, "hybrid": {Error: 0.016}}, "hybrid"},
		{trials{"int8": {Failure: "NaN"}, "hybrid": {Error: 0.025}, "bf16": {Error: 0.025}}, "bf16"},
		{trials{"int8": {Error: 1}, "hybrid": {Error: math.NaN()}, "bf16": {Error: 0.031}}, "fp32"},
	} {
		candidates := []device.Precision{"int8", "hybrid", "bf16"}
		got, findings, err := firstFaithful(candidates, "fp32", func(p device.Precision) (trial, error) {
			return c.trials[p], nil
		})
		if got != c.want || len(findings) != len(c.trials) || err != nil {
			t.Errorf("%+v: got %s after %q, %v; want %s", c.trials, got, findings, err, c.want)
		}
	}
}

func TestAModelThatDoesNotFitInFP32IsMeasuredAgainstInt16(t *testing.T) {
	const kev4B, kev9B = 3.57e9, 6.92e9
	x86 := []device.Precision{"fp32", "fp16", "int16", "hybrid", "bf16", "int8"}
	for _, c := range []struct {
		budget  memoryBudget
		offered []device.Precision
		want    device.Precision
	}{
		{memoryBudget{kev4B, 12e9, 0}, x86, "int16"},
		{memoryBudget{kev9B, 28e9, 0}, x86, "int16"},
		{memoryBudget{kev9B, 40e9, 0}, x86, "fp32"},
		{memoryBudget{kev9B, 28e9, 0}, device.PrecisionsOf(device.CUDA), "bf16"},
	} {
		if got := c.budget.reference(c.offered); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func probeOf(name string, reference device.Precision) *probe {
	load := func(ctx context.Context, precision device.Precision) (model.Model, error) {
		return Open(ctx, tiny.Dir(name), Options{Device: device.CPU, Precision: string(precision)})
	}
	return &probe{load: load, reference: reference}
}

func wholeError(t *testing.T, p *probe, precision device.Precision) float64 {
	never := func([]scoredRow) bool { return false }
	return logitError(testutil.Must(p.answer(t.Context(), precision, never)), testutil.Must(p.answer(t.Context(), p.reference, never)))
}

func TestTheProbeStopsWithAPassOnlyFarBelowTheLimit(t *testing.T) {
	noul := model.Row{Type: model.Noul, Markers: make([]int, 2)}
	want := slices.Repeat([]scoredRow{{noul, []float32{0, 0}}}, 40)
	for _, c := range []struct {
		asked int
		limit float64
		clear bool
	}{{12, 6, true}, {11, 6, false}, {39, 5, false}} {
		got := slices.Repeat([]scoredRow{{noul, []float32{0, 2}}}, c.asked) // an error of √2
		if isClear(got, want, c.limit) != c.clear {
			t.Errorf("%+v: got %v", c, !c.clear)
		}
	}
}

func TestTheProbeStopsAtALowerBoundThatIsOverTheLimit(t *testing.T) {
	p := probeOf("laya-english", "fp32")
	whole := wholeError(t, p, "int8")
	cut := testutil.Must(p.try(t.Context(), "int8", whole/10)).Error
	if cut <= whole/10 || cut >= whole {
		t.Errorf("the whole error is %g, and the probe stopped at %g", whole, cut)
	}
	if same := testutil.Must(p.try(t.Context(), "fp32", 0)); same != (trial{}) {
		t.Errorf("the reference differs from itself: %+v", same)
	}
}

func TestTheErrorIsThatOfTheWorstKindAfterItsTemperature(t *testing.T) {
	noul := model.Row{Type: model.Noul, Markers: make([]int, 2)}
	sharp := model.Row{Type: model.Choice, Markers: make([]int, 11), Temperature: 0.5}
	want := []scoredRow{{noul, []float32{0, 0}}, {sharp, make([]float32, 11)}}
	// The noul's variance is 2, and a shift of all logits is no error. So the mean variance is 1.
	got := []scoredRow{{noul, []float32{0, 2}}, {sharp, slices.Repeat([]float32{7}, 11)}}
	if e := logitError(got, want); e != 2 {
		t.Errorf("got %g, want an rms error of 1 at temperature 0.5", e)
	}
}

func TestEachQuestionOfAJointRowIsMeasuredAlone(t *testing.T) {
	two := make([]model.Span, 2)
	row := model.Row{Markers: make([]int, 4), Questions: []model.RowQuestion{
		{Type: model.Noul, Options: two}, {Type: model.Score, Options: two},
	}}
	want := byQuestion(row, make([]float32, 4))
	if e := logitError(byQuestion(row, []float32{1, 1, 5, 5}), want); e != 0 {
		t.Errorf("got %g for shifts that softmax ignores", e)
	}
	if e := logitError(byQuestion(row, []float32{0, 0, 0, 2}), want); e != math.Sqrt2 {
		t.Errorf("got %g, want the score's own error of √2", e)
	}
}

func TestHybridLiesBetweenInt16AndInt8(t *testing.T) {
	if err := testdevice.Open(t, device.CPU).Check(device.Hybrid); err != nil {
		t.Skip(err)
	}
	for _, name := range []string{"laya-english", "kev-qwen35"} {
		p := probeOf(name, "fp32")
		coarse, between, fine := wholeError(t, p, "int8"), wholeError(t, p, "hybrid"), wholeError(t, p, "int16")
		if 2*fine >= between || between >= 0.9*coarse {
			t.Errorf("%s: the errors are %g, %g and %g", name, coarse, between, fine)
		}
	}
}
