package calibrate

import (
	"context"
	"fmt"

	"gavel/internal/bucket"
	"gavel/model"
)

// Apply returns m with calibrated answers. Closing the result closes m. If the
// file was fitted for other weights, the error matches [ErrOtherCheckpoint].
func (f *File) Apply(m model.Model) (model.Model, error) {
	loaded, err := identify(m.Info())
	if err != nil {
		return nil, err
	}
	if !f.stored.Checkpoint.same(loaded) {
		return nil, fmt.Errorf("%w: it was fitted on %s, and %s is %s; run `gavel calibrate` on this model",
			ErrOtherCheckpoint, f.stored.Checkpoint, m.Info().Name, loaded)
	}
	return &calibrated{m, f.stored.Temperatures}, nil
}

type calibrated struct {
	model.Model
	temperatures map[string]float64
}

// Answer tempers the finished probabilities, not each row's logits. So the fit
// holds through windows, rounds and orders, and the likeliest option stays.
func (c *calibrated) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	result, err := c.Model.Answer(ctx, request, run)
	if err != nil {
		return nil, err
	}
	for i, answer := range result.Answers {
		if t, found := c.temperatures[bucket.Of(answer.Type, len(answer.Options))]; found {
			result.Answers[i] = answer.Tempered(t)
		}
	}
	return result, nil
}
