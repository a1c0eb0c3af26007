package serve

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"gavel/model"
	"gavel/weights"
)

// Decide answers a request as POST /v1/systemone does, without HTTP. With an
// error, only the reply's Timing is set.
func (s *Server) Decide(ctx context.Context, request *model.Request) (Reply, error) {
	if err := request.Validate(); err != nil {
		return Reply{}, err
	}
	e := &expense{lanes: s.lanes, account: s.memory.Open(nil), patient: true}
	defer e.account.Close()
	defer e.prepared()
	replies, timing, err := s.decide(ctx, single(request), e)
	if err != nil {
		return Reply{Timing: timing}, err
	}
	return replies[0], nil
}

// decide answers all of a call or none of it.
func (s *Server) decide(ctx context.Context, c call, e *expense) ([]Reply, Timing, error) {
	start := time.Now()
	set, size, err := s.allow(ctx, c, e)
	if err != nil {
		return nil, Timing{}, err
	}
	tasks, replies, err := s.assign(set, c.requests)
	if err != nil {
		return nil, Timing{}, err
	}

	work := effort{limits: s.config.Limits}
	err = work.carryOut(ctx, tasks, c.together, e, size)
	timing := work.timing
	if failed := slices.Index(tasks, work.failed); failed >= 0 {
		if errors.Is(err, weights.ErrChanged) {
			work.failed.model.spoilt.Store(true)
		}
		err = c.locate(locateUnsupported(err, work.failed.request), failed)
	}
	if err == nil {
		for i, t := range tasks {
			replies[i].Result, replies[i].fitted = *t.result, t.model.thresholdsOf(t.request.Questions)
		}
		timing.Fallback = s.fallBack(ctx, tasks, replies)
	}
	timing.Total = time.Since(start)
	timing.Tokenize = max(0, timing.Total-timing.Queue-timing.Inference-timing.Fallback)
	if err != nil {
		return nil, timing, err
	}
	for i := range replies {
		replies[i].Timing = timing
	}
	return replies, timing, nil
}

// allow holds a call to the limits that need no tokenizer, and pays for planning it.
func (s *Server) allow(ctx context.Context, c call, e *expense) (*modelSet, inputSize, error) {
	set := s.models.Load()
	if set == nil {
		return nil, inputSize{}, errLoading
	}
	size, err := s.config.Limits.checkInput(c)
	if err != nil {
		return nil, size, err
	}
	return set, size, e.prepare(ctx, size.effort(), size.whilePlanned())
}

// carryOut makes every refusal before the first row runs.
func (e *effort) carryOut(ctx context.Context, tasks []*task, together int, paid *expense, size inputSize) error {
	defer e.end()
	if err := e.plan(ctx, tasks); err != nil {
		return err
	}
	paid.prepared()
	if err := paid.hold(size.whileAnswered(e.rows, e.tokens)); err != nil {
		return err
	}
	return e.complete(ctx, paid.client, together)
}

// assign finds each request's model, and starts its reply.
func (s *Server) assign(set *modelSet, requests []*model.Request) ([]*task, []Reply, error) {
	tasks, replies := make([]*task, len(requests)), make([]Reply, len(requests))
	for i, request := range requests {
		m, routing, err := set.pick(request)
		if err != nil {
			return nil, nil, err
		}
		if s.config.StrictJev && request.MinConfidence != nil {
			return nil, nil, &model.RequestError{Fault: model.FaultValue, Path: []string{"min_confidence"},
				Reason: "under --strict-jev a reply has no field for its verdict; remove it, and compare the probabilities yourself"}
		}
		own := *request
		own.Overflow = cmp.Or(request.Overflow, s.config.Overflow)
		own.MaxTokens = min(cmp.Or(request.MaxTokens, s.config.Limits.RequestTokens), s.config.Limits.RequestTokens)
		tasks[i] = &task{model: m, request: &own}
		replies[i] = Reply{
			Model: m.info.Name, MinConfidence: request.MinConfidence, routing: routing,
			withLatency: s.config.LatencyField, mayCut: own.Overflow == model.OverflowTruncate, strict: s.config.StrictJev,
		}
	}
	return tasks, replies, nil
}
