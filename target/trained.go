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
	"gavel/serve"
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
		return serve.TrainedQuestions(c.loaded.Info())
	}
	ctx, cancel := context.WithTimeout(ctx, cardTimeout)
	defer cancel()
	return tree.At(c.Card(ctx), "x_questions")
}
