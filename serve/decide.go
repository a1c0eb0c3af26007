package serve

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gavel/model"
)

// Decide answers a request as POST /v1/systemone does, without HTTP. With an
// error, only the reply's Timing is set.
func (s *Server) Decide(ctx context.Context, request *model.Request) (Reply, error) {
	if err := request.Validate(); err != nil {
		return Reply{}, err
	}
	replies, timing, err := s.decide(ctx, batch{requests: []*model.Request{request}})
	if err != nil {
		return Reply{Timing: timing}, err
	}
	return replies[0], nil
}

// decide answers all of a batch or none of it.
func (s *Server) decide(ctx context.Context, b batch) ([]Reply, Timing, error) {
	start := time.Now()
	roster := s.roster.Load()
	if roster == nil {
		return nil, Timing{}, errLoading
	}
	if err := s.config.Limits.checkInput(b.requests); err != nil {
		return nil, Timing{}, err
	}
	replies, tasks := make([]Reply, len(b.requests)), make([]*task, len(b.requests))
	for i, request := range b.requests {
		m, routing, err := roster.pick(request)
		if err != nil {
			return nil, Timing{}, err
		}
		if s.config.StrictJev && request.MinConfidence != nil {
			return nil, Timing{}, &model.RequestError{Fault: model.FaultValue, Path: []string{"min_confidence"},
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

	work := effort{limits: s.config.Limits}
	err := work.complete(ctx, tasks, b.size)
	timing := work.timing
	timing.Total = time.Since(start)
	timing.Tokenize = max(0, timing.Total-timing.Queue-timing.Inference)
	if failed := slices.Index(tasks, work.failed); failed >= 0 {
		err = b.locate(locateUnsupported(err, work.failed.request), failed)
	}
	if err != nil {
		return nil, timing, err
	}
	for i, t := range tasks {
		replies[i].Result, replies[i].Timing = *t.result, timing
	}
	return replies, timing, nil
}
