package serve

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"gavel/model"
	"gavel/serve/internal/queue"
)

const (
	// shadowHeader names the fallback on replies that are the fallback's.
	shadowHeader = "X-Gavel-Shadow"
	// A call's shadow is skipped if those ahead of it hold this much memory, or take this long.
	shadowBacklogBytes = 32 << 20
	shadowPatience     = 5 * time.Second
)

// What becomes of a state's shadow, as the metrics name it.
const (
	shadowAnswered = "answered"
	shadowRefused  = "refused"
	shadowSkipped  = "skipped"
)

var errShadowSkipped = errors.New("the shadow was skipped")

// shadows are the local answers to calls that the fallback has already answered.
// They run one call at a time, so that callers always find a free core.
type shadows struct {
	backlog, turn *semaphore.Weighted
	running       sync.WaitGroup
	ctx           context.Context
	abandon       context.CancelFunc
}

func newShadows() *shadows {
	all := &shadows{backlog: semaphore.NewWeighted(shadowBacklogBytes), turn: semaphore.NewWeighted(1)}
	all.ctx, all.abandon = context.WithCancel(context.Background())
	return all
}

func (s *Server) shadowing() bool { return s.config.Fallback != nil && s.config.Fallback.Shadow }

// shadowResult has a state's local reply, or why there is none.
type shadowResult struct {
	reply Reply
	err   error
}

// startShadow has the models answer what the fallback did, and then calls done. It does not wait.
func (s *Server) startShadow(answered []Reply, done func([]shadowResult)) {
	finish := func(results []shadowResult, err error) {
		if err != nil {
			results = slices.Repeat([]shadowResult{{err: err}}, len(answered))
		}
		for i, result := range results {
			s.metrics.observeShadow(result, answered[i])
		}
		done(results)
	}
	bytes := min(answered[0].callBytes, shadowBacklogBytes)
	if !s.shadows.backlog.TryAcquire(bytes) {
		finish(nil, errShadowSkipped)
		return
	}
	s.shadows.running.Go(func() {
		defer s.shadows.backlog.Release(bytes)
		finish(s.answerInShadow(answered))
	})
}

func (s *Server) answerInShadow(answered []Reply) (_ []shadowResult, err error) {
	defer catchPanic(&err)
	ctx := s.shadows.ctx
	waiting, cancel := context.WithTimeout(ctx, shadowPatience)
	defer cancel()
	if s.shadows.turn.Acquire(waiting, 1) != nil {
		return nil, errShadowSkipped
	}
	defer s.shadows.turn.Release(1)

	start := time.Now()
	set, err := s.acquireModels()
	if err != nil {
		return nil, errShadowSkipped
	}
	defer set.release()
	l := s.lease()
	defer l.end()
	l.priority = queue.Background
	c := shadowCall(set, answered)
	decisions, err := s.startDecisions(ctx, set, c, l)
	if err != nil {
		return nil, skippedIfBusy(err)
	}
	timing, err := s.answerLocally(ctx, c, l, decisions)
	if err != nil {
		return nil, skippedIfBusy(err)
	}
	timing.finish(start)

	results := make([]shadowResult, len(decisions))
	for i, reply := range repliesOf(decisions, timing) {
		reply.Answers = slices.DeleteFunc(reply.Answers, unanswered)
		results[i].reply = reply
		if len(reply.Answers) == 0 {
			results[i].err = decisions[i].refusal
		}
	}
	return results, nil
}

// shadowCall gives the default model the requests that name one of the fallback's.
func shadowCall(set *modelSet, answered []Reply) call {
	c := call{locate: locateNothing}
	for _, reply := range answered {
		request := *reply.request
		if set.lookUp(request.Model) == nil {
			request.Model = ""
		}
		c.requests = append(c.requests, &request)
	}
	return c
}

func skippedIfBusy(err error) error {
	if errors.Is(err, context.Canceled) || refusalOf(err).status == statusOverloaded {
		return errShadowSkipped
	}
	return err
}

// reason is a fixed word for why there is no reply.
func (r shadowResult) reason() string {
	if errors.Is(r.err, errShadowSkipped) {
		return shadowSkipped
	}
	return refusalOf(r.err).reason
}

// agreeing counts the local answers whose likeliest option is the fallback's.
func (r shadowResult) agreeing(fallback []model.Answer) (count int) {
	chosen := map[string]int{}
	for _, a := range fallback {
		chosen[a.ID] = likeliest(a)
	}
	for _, a := range r.reply.Answers {
		if likeliest(a) == chosen[a.ID] {
			count++
		}
	}
	return count
}
