package serve

import (
	"context"
	"strings"
	"time"

	"gavel/model"
)

// enoughToMeasure ends a warm-up early on a slow device, where one short row says enough.
const enoughToMeasure = 300 * time.Millisecond

func warmUp(ctx context.Context, m *servedModel) (err error) {
	defer catchPanic(&err)
	// The first pass is slower than any other, so it goes around the queue.
	if _, err := model.Decide(ctx, m, warmUpRequest(1)); err != nil {
		return err
	}
	for _, sentences := range []int{1, 12, 60} {
		work := effort{limits: DefaultLimits(), insists: true}
		err := work.plan(ctx, []*task{{model: m, request: warmUpRequest(sentences)}})
		if err == nil {
			err = work.complete(ctx, "", 0)
		}
		if work.end(); err != nil || work.timing.Inference >= enoughToMeasure {
			return err
		}
	}
	return nil
}

func warmUpRequest(sentences int) *model.Request {
	return &model.Request{
		State: model.Text(strings.TrimSpace(strings.Repeat("The server has just started. ", sentences))),
		Questions: []model.Question{{
			ID: "warm-up", Type: model.Choice, Instructions: model.Text("Is it ready?"),
			Options: []model.Option{{Label: "yes"}, {Label: "no"}},
		}},
		Overflow: model.OverflowTruncate, // A checkpoint's budgets may be of any size.
		NoCache:  true,
	}
}
