package model

import (
	"math"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func numbered(n int) []Option {
	options := make([]Option, n)
	for i := range options {
		options[i].Label = strconv.Itoa(i)
	}
	return options
}

func TestNewAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		logits      []float32
		temperature float64
		order       []int
		want        []float64
	}{
		// At this temperature the weights are 2 to the power of the logit.
		"temperature": {[]float32{0, 1, 2}, 1 / math.Ln2, nil, []float64{1. / 7, 2. / 7, 4. / 7}},
		"order":       {[]float32{0, 1, 2}, 1 / math.Ln2, []int{1, 2, 0}, []float64{4. / 7, 1. / 7, 2. / 7}},
		"extremes":    {[]float32{math.MaxFloat32, -math.MaxFloat32, math.MaxFloat32}, 0.5, nil, []float64{0.5, 0, 0.5}},
		"one option":  {[]float32{-3}, 1, nil, []float64{1}},
	} {
		q := Question{ID: "q", Type: Choice, Options: numbered(len(c.logits)), OptionOrder: c.order}
		got, err := NewAnswer(q, c.logits, c.temperature)
		want := Answer{ID: "q", Type: Choice, Options: q.Options, Probabilities: c.want}
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-15)); err != nil || diff != "" {
			t.Errorf("%s: error %v, difference %s", name, err, diff)
		}
	}
}

func TestNewAnswerRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		logits      []float32
		temperature float64
		order       []int
	}{
		"NaN":              {[]float32{0, float32(math.NaN())}, 1, nil},
		"minus infinity":   {[]float32{0, float32(math.Inf(-1))}, 1, nil},
		"too few logits":   {[]float32{0}, 1, nil},
		"zero temperature": {[]float32{0, 1}, 0, nil},
		"NaN temperature":  {[]float32{0, 1}, math.NaN(), nil},
		"bad order":        {[]float32{0, 1}, 1, []int{0, 5}},
	} {
		if got, err := NewAnswer(Question{Options: numbered(2), OptionOrder: c.order}, c.logits, c.temperature); err == nil {
			t.Errorf("%s gave %v", name, got.Probabilities)
		}
	}
}

func TestDerivedValues(t *testing.T) {
	type derived struct {
		Choice            string
		Score, Confidence float64
	}
	for name, c := range map[string]struct {
		kind          Type
		probabilities []float64
		want          derived
	}{
		"choice":      {Choice, []float64{0.68, 0.28, 0.04}, derived{"0", 0.36, 0.52}},
		"tie":         {Choice, []float64{0, 0.5, 0.5}, derived{"1", 1.5, 0.25}},
		"one option":  {Choice, []float64{1}, derived{"0", 0, 1}},
		"score":       {Score, []float64{0.02, 0.16, 0.46, 0.36}, derived{"2", 2.16, 0.44}},
		"odd levels":  {Score, []float64{0.1, 0.8, 0.1}, derived{"1", 1, 0.7}},
		"split score": {Score, []float64{0.5, 0, 0.5}, derived{"0", 1, 0}},
		"one level":   {Score, []float64{1}, derived{"0", 0, 1}},
	} {
		a := Answer{Type: c.kind, Options: numbered(len(c.probabilities)), Probabilities: c.probabilities}
		if diff := cmp.Diff(c.want, derived{a.Choice(), a.Score(), a.Confidence()}, cmpopts.EquateApprox(0, 1e-12)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	if got := (Answer{Type: Noul, Probabilities: []float64{0.25, 0.75}}).Noul(); got != 0.75 {
		t.Errorf("Noul() = %v", got)
	}
}

func TestThresholdsPickTheBucket(t *testing.T) {
	thresholds := Thresholds{"choice:2": 0.1, "choice:3-5": 0.2, "choice:6-10": 0.3, "choice:11+": 0.4, "default": 0.9}
	for options, want := range map[int]float64{1: 0.1, 2: 0.1, 3: 0.2, 5: 0.2, 6: 0.3, 10: 0.3, 11: 0.4} {
		if got := thresholds.For(Answer{Type: Choice, Options: numbered(options)}); got != want {
			t.Errorf("%d options: got %v, want %v", options, got, want)
		}
	}
	if got := thresholds.For(Answer{Type: Score, Options: numbered(3)}); got != 0.9 {
		t.Errorf("a score got %v, want the default", got)
	}
}

func TestTemperedTakesARootAndLeavesItsReceiver(t *testing.T) {
	a := Answer{Probabilities: []float64{0.1, 0.9}}
	if got := a.Tempered(2).Probabilities; math.Abs(got[1]-0.75) > 1e-12 || a.Probabilities[1] != 0.9 || a.Tempered(0).Probabilities[1] != 0.9 {
		t.Errorf("got %v from %v", got, a.Probabilities)
	}
}
