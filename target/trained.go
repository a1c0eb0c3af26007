package target

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gavel/model"
	"gavel/model/family"
	"gavel/model/tree"
)

// cardTimeout keeps a silent server from holding up a command that only wonders what it serves.
const cardTimeout = 5 * time.Second

// MayBeTrained is true of a URL and of a trained head's folder. It loads nothing.
func (t Target) MayBeTrained() bool {
	return !t.IsLocal() || slices.ContainsFunc(family.Named("head").Markers, func(marker string) bool {
		_, err := os.Stat(filepath.Join(t.Source, marker))
		return err == nil
	})
}

// TrainedQuestions returns a trained head's questions as a request has them, and null for any other model.
func (c *Client) TrainedQuestions(ctx context.Context) model.Value {
	if c.loaded != nil {
		fit := c.loaded.Info().Fit
		if fit == nil || len(fit.Trained) == 0 {
			return model.Value{}
		}
		return model.QuestionsValue(fit.Trained)
	}
	ctx, cancel := context.WithTimeout(ctx, cardTimeout)
	defer cancel()
	return tree.At(c.Card(ctx), "x_questions")
}
