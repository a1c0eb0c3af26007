package serve

import (
	"context"
	"strings"
	"time"

	"gavel/model"
	"gavel/serve/internal/ledger"
	"gavel/serve/internal/queue"
)

// enoughToMeasure ends a warm-up early on a slow device, where one short row says enough.
const enoughToMeasure = 50 * time.Millisecond

// warmUp has a model answer a few requests, so that no client pays for its first pass
// and its queue knows its speed.
func warmUp(ctx context.Context, m *servedModel) error {
	if _, err := answerWarmUp(ctx, m, 1); err != nil {
		return err
	}
	m.queue.Forget(m) // The first pass is slower than any other.
	for _, sentences := range []int{1, 12, 60} {
		took, err := answerWarmUp(ctx, m, sentences)
		if err != nil || took >= enoughToMeasure {
			return err
		}
	}
	return nil
}

// answerWarmUp returns the device's time for a state of so many sentences.
func answerWarmUp(ctx context.Context, m *servedModel, sentences int) (time.Duration, error) {
	question := model.Question{
		ID: "warm-up", Type: model.Choice, Instructions: model.Text("Is it ready?"),
		Options: []model.Option{{Label: "yes"}, {Label: "no"}},
	}
	if fit := m.info.Fit; fit != nil && fit.Closed {
		question = fit.Trained[0]
	}
	request := &model.Request{
		State:     model.Text(strings.TrimSpace(strings.Repeat("The server has just started. ", sentences))),
		Questions: []model.Question{question},
		Overflow:  model.OverflowTruncate, // A checkpoint's budgets may be of any size.
		NoCache:   true,
	}
	// Neither the server's limits nor its load may refuse it.
	account := ledger.New(defaultRequestMemory).Open(nil)
	c := computation{limits: DefaultLimits(), lease: &lease{account: account, priority: queue.Always}}
	err := c.run(ctx, []*task{{model: m, request: request, mayFail: sentences > 1}}, 0)
	return c.timing.Inference, err
}
