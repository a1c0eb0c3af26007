package model_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"gavel/model"
)

func team(labels ...string) model.Question {
	q := model.Question{ID: "q", Type: model.Choice, Instructions: model.Text("Which team?")}
	for _, label := range labels {
		q.Options = append(q.Options, model.Option{Label: label})
	}
	return q
}

func TestDigestKeepsTheSpellingOfStoredFiles(t *testing.T) {
	// printf '6:choice11:Which team?1:a0:1:b0:' | sha256sum
	const want = "9223b8812d0a7ccd143c8259308408d2a03c3dad6507e730dd129558bdcf85cf"
	for _, q := range []model.Question{team("a", "b"), team("b", "a")} {
		if got := q.Digest(); got != want {
			t.Errorf("the digest of %v is %s, want %s", q.Options, got, want)
		}
	}
}

func TestFitKnowsAQuestionByItsContent(t *testing.T) {
	ab, ac := team("a", "b"), team("a", "c")
	trained := &model.Fit{Closed: true, Questions: []model.FittedQuestion{
		{ID: "first", Digest: ab.Digest(), Threshold: 0.5},
		{ID: "second", Digest: ac.Digest(), Threshold: 0.6},
	}}
	fit := trained.With([]model.FittedQuestion{{ID: "again", Digest: ab.Digest(), Threshold: 0.9}})
	first, _ := fit.Find(ab)
	second, _ := fit.Find(ac)
	if first.Threshold != 0.9 || second.Threshold != 0.6 || !fit.Closed || len(fit.Questions) != 2 {
		t.Errorf("a calibration of a trained head gave %+v", fit)
	}
	for _, f := range []*model.Fit{fit, nil} {
		if _, found := f.Find(team("a", "d")); found {
			t.Errorf("%+v has a question with other options", f)
		}
	}

	refusal, ok := errors.AsType[*model.RequestError](trained.Unknown(team("a", "d")))
	if !ok || !slices.Equal(refusal.Path, []string{"questions", "q"}) ||
		!strings.Contains(refusal.Reason, `"first", "second"`) {
		t.Errorf("the refusal is %v", refusal)
	}
}
