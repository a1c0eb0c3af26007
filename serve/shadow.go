package serve

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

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

var errShadowSkipped = &refusal{reason: shadowSkipped, message: "the shadow was skipped"}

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

// startShadow has the models answer what the fallback did, and then calls done. It does not wait.
// A shadow that has no answers has a refusal.
func (s *Server) startShadow(answered []Reply, done func(shadows []Reply)) {
	finish := func(shadows []Reply, err error) {
		if err != nil {
			shadows = slices.Repeat([]Reply{{refusal: err}}, len(answered))
		}
		for i := range shadows {
			shadows[i].Answers = slices.DeleteFunc(shadows[i].Answers, unanswered)
			s.metrics.observeShadow(shadows[i], answered[i])
		}
		done(shadows)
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

func (s *Server) answerInShadow(answered []Reply) (_ []Reply, err error) {
	defer catchPanic(&err)
	waiting, cancel := context.WithTimeout(s.shadows.ctx, shadowPatience)
	defer cancel()
	if s.shadows.turn.Acquire(waiting, 1) != nil {
		return nil, errShadowSkipped
	}
	defer s.shadows.turn.Release(1)

	l := s.lease()
	defer l.end()
	l.priority = queue.Background
	c := call{locate: locateNothing, isShadow: true}
	for _, reply := range answered {
		c.requests = append(c.requests, reply.request)
	}
	shadows, _, err := s.decide(s.shadows.ctx, c, l)
	isBusy := err != nil && refusalOf(err).status == statusOverloaded
	if isBusy || errors.Is(err, context.Canceled) || errors.Is(err, errLoading) {
		return nil, errShadowSkipped
	}
	return shadows, err
}

// agreeing counts the shadow's answers whose likeliest option is the fallback's.
func agreeing(shadow, fallback Reply) (count int) {
	chosen := map[string]int{}
	for _, a := range fallback.Answers {
		chosen[a.ID] = likeliest(a)
	}
	for _, a := range shadow.Answers {
		if likeliest(a) == chosen[a.ID] {
			count++
		}
	}
	return count
}
