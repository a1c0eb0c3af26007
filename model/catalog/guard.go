package catalog

import (
	"context"
	"errors"
	"math"

	"gavel/model"
)

// guarded answers with a fast model, and runs its close calls again on a careful one.
type guarded struct {
	fast, careful model.Model
	// margin is the least lead of the best logit that the fast model is trusted with.
	margin float64
}

func (g *guarded) Info() model.Info {
	info := g.fast.Info()
	info.Guard = g.careful.Info().Precision
	return info
}

func (g *guarded) Answer(ctx context.Context, request *model.Request, run model.Runner) (*model.Result, error) {
	return g.fast.Answer(ctx, request, run)
}

func (g *guarded) Run(ctx context.Context, rows []model.Row) ([]model.Output, error) {
	outputs, err := g.fast.Run(ctx, rows)
	if err != nil {
		return nil, err
	}
	var closeRows []model.Row
	var places []int
	for i, output := range outputs {
		// Written so that a NaN counts as close.
		if !(lead(output.Logits) >= g.margin) {
			closeRows, places = append(closeRows, rows[i]), append(places, i)
		}
	}
	again, err := g.careful.Run(ctx, closeRows)
	if err != nil {
		return nil, err
	}
	for i, place := range places {
		outputs[place].Logits, outputs[place].Rechecked = again[i].Logits, true
	}
	return outputs, nil
}

func (g *guarded) Close() error { return errors.Join(g.fast.Close(), g.careful.Close()) }

// lead is the best logit less the second best, and infinite for a single option.
func lead(logits []float32) float64 {
	best, second := math.Inf(-1), math.Inf(-1)
	for _, logit := range logits {
		best, second = max(best, float64(logit)), max(second, min(best, float64(logit)))
	}
	return best - second
}
