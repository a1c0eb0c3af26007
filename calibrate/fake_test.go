package calibrate

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gavel/model"
)

// reciter answers every question with the logits that its state spells.
type reciter struct {
	model.Model
	info model.Info
	runs int
}

// newReciter is the checkpoint of testdata/version-1.json.
func newReciter() *reciter {
	return &reciter{info: model.Info{Name: "reciter", Source: "owner/repo/multilingual@refs/pr/1", Revision: "0123456789abcdef0123456789abcdef01234567"}}
}

func (r *reciter) Info() model.Info { return r.info }

func (r *reciter) Run(context.Context, []model.Row) ([]model.Output, error) {
	r.runs++
	return nil, nil
}

func (r *reciter) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	var logits []float32
	for word := range strings.FieldsSeq(request.State.Text) {
		logit, err := strconv.ParseFloat(word, 32)
		if err != nil {
			return nil, err
		}
		logits = append(logits, float32(logit))
	}
	if _, err := run(ctx, nil); err != nil {
		return nil, err
	}
	result := &model.Result{}
	for _, q := range request.Questions {
		answer, err := model.NewAnswer(q, logits, 1)
		if err != nil {
			return nil, err
		}
		result.Answers = append(result.Answers, answer)
	}
	return result, nil
}

func example(kind model.Type, truth int, logits ...float64) Example {
	return Example{ID: "7", Truth: truth, Request: &model.Request{
		State:     model.Text(strings.Trim(fmt.Sprint(logits), "[]")),
		Questions: []model.Question{{Type: kind, Options: make([]model.Option, len(logits))}},
	}}
}

// sureOfFirst has 40 examples that favour option 0 by a logit, of which the
// first few are wrong.
func sureOfFirst(kind model.Type, logit float64, wrong int) (examples []Example) {
	for i := range 40 {
		examples = append(examples, example(kind, 0, logit, 0))
		if i < wrong {
			examples[i].Truth = 1
		}
	}
	return examples
}

func configFor(t *testing.T, examples []Example) Config {
	return Config{Examples: examples, Holdout: 0.5, Accuracy: 0.75, Out: filepath.Join(t.TempDir(), "calibration.json")}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, part)
		}
	}
}
