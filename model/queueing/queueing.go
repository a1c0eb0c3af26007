// Package queueing carries what a model and the queue above it tell each other.
// It goes through the context, so that it passes any wrapper of a Model.
package queueing

import (
	"context"
	"sync/atomic"
)

// Executions counts the compiled graphs that this process has run, on all models and
// devices, loading included. It is here so that a server can report it and link no engine.
var Executions atomic.Uint64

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

// Scheduler decides when a pass gives the device up.
type Scheduler interface {
	// ShouldYield reports whether other work should run now.
	ShouldYield() bool
	// Yield lets it run, and returns when the pass may go on.
	Yield()
}

type schedulerKey struct{}

// WithScheduler puts a pass under a scheduler.
func WithScheduler(ctx context.Context, scheduler Scheduler) context.Context {
	return context.WithValue(ctx, schedulerKey{}, scheduler)
}

// Preemption returns nil if the pass may go on. Otherwise the pass frees the
// device, and then calls yield.
func Preemption(ctx context.Context) (yield func()) {
	if scheduler, queued := ctx.Value(schedulerKey{}).(Scheduler); queued && scheduler.ShouldYield() {
		return scheduler.Yield
	}
	return nil
}
