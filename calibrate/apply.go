package calibrate

import (
	"context"
	"crypto/sha256"
	"fmt"

	"gavel/model"
)

// Apply returns m with calibrated answers. Closing the result closes m. If the
// file was fitted for other weights, the error matches [ErrOtherCheckpoint].
//
// The result lists the fitted questions and their thresholds in [model.Info.Fit].
func (f *File) Apply(m model.Model) (model.Model, error) {
	info := m.Info()
	if err := f.stored.Checkpoint.check(info); err != nil {
		return nil, fmt.Errorf("%w; run `gavel calibrate` on this model", err)
	}
	var questions []model.FittedQuestion
	for _, q := range f.stored.Questions {
		questions = append(questions, model.FittedQuestion{ID: q.ID, Digest: q.SHA256, Threshold: *q.Threshold})
	}
	info.Fit = info.Fit.With(questions)
	if info.Fingerprint != "" {
		text, err := f.stored.encode()
		if err != nil {
			return nil, err
		}
		info.Fingerprint = fmt.Sprintf("%x", sha256.Sum256(append(text, info.Fingerprint...)))
	}
	return &calibrated{m, f, info}, nil
}

// Threshold returns the least top probability at which a calibrated answer to q can
// be trusted, if q was fitted. At 1, no answer to it can.
func (f *File) Threshold(q model.Question) (least float64, fitted bool) {
	i := f.stored.find(q.Digest())
	if i < 0 {
		return 0, false
	}
	return *f.stored.Questions[i].Threshold, true
}

// temperature is the question's own, else that of its kind in an older file, else 0.
func (f *File) temperature(q model.Question) float64 {
	i := f.stored.find(q.Digest())
	if i < 0 {
		return f.stored.Temperatures[model.Bucket(q.Type, len(q.Options))]
	}
	return f.stored.Questions[i].Temperature
}

type calibrated struct {
	model.Model
	*File
	info model.Info
}

func (c *calibrated) Info() model.Info { return c.info }

// Answer tempers the finished probabilities, not each row's logits. So the fit
// holds through windows, rounds and orders, and the likeliest option stays.
func (c *calibrated) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	result, err := c.Model.Answer(ctx, request, run)
	if err != nil {
		return nil, err
	}
	for i, answer := range result.Answers {
		result.Answers[i] = answer.Tempered(c.temperature(request.Questions[i]))
	}
	return result, nil
}
