// Package queueing carries what a model and the queue above it tell each other.
// It goes through the context, so that it passes any wrapper of a Model.
package queueing

import "context"

// Plan is all the rows that an answer will take, over every round.
type Plan struct {
	Rows, Tokens int
	// Longest is the most tokens in one row.
	Longest int
}

type planKey struct{}

// WithPlan has [Declare] fill plan.
func WithPlan(ctx context.Context, plan *Plan) context.Context {
	return context.WithValue(ctx, planKey{}, plan)
}

// Declare is for a model whose first rows may not be its last. It comes before any row is run.
func Declare(ctx context.Context, plan Plan) {
	if into, wanted := ctx.Value(planKey{}).(*Plan); wanted {
		*into = plan
	}
}

// Turns decides when a pass gives the device up.
type Turns interface {
	// Over reports whether other work should run now.
	Over() bool
	// Await lets it run, and returns when the pass may go on.
	Await()
}

type turnsKey struct{}

// WithTurns puts a pass under turns.
func WithTurns(ctx context.Context, turns Turns) context.Context {
	return context.WithValue(ctx, turnsKey{}, turns)
}

// Interruption returns nil if the pass may go on. Otherwise the pass frees the
// device, and then calls await.
func Interruption(ctx context.Context) (await func()) {
	if turns, queued := ctx.Value(turnsKey{}).(Turns); queued && turns.Over() {
		return turns.Await
	}
	return nil
}
