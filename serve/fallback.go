package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gavel/model"
)

// Fallback answers the questions that a model is unsure of, does not know, or refuses as too long.
// If it fails, the model's own answers are returned, and marked. Where there are none, the request fails.
type Fallback struct {
	// Name is what replies call it.
	Name string
	// Decide gets a request with only those questions. It must end with ctx.
	// A [*FallbackError] tells the log and the caller more than another error does.
	Decide func(ctx context.Context, request *model.Request) (*model.Result, error)
	// Local, in place of Decide, makes the last of the server's models the fallback.
	// If that reads questions together, it is shown all of the request's.
	Local bool
	// Below is the top probability under which an answer is unsure, unless its question has a fitted
	// threshold. With 0, every model needs fitted thresholds, and an answer without one is unsure.
	Below float64
	// OnOverload also gives it the requests that a full queue would refuse.
	OnOverload bool
	// Shadow gives it every request, and callers its answers and its errors. The models answer
	// afterwards, unless they are behind, for the decision log and the metrics alone.
	Shadow bool
	// Relay, if set, carries the requests in the fallback's own dialect under Shadow.
	Relay *Relay
	// Timeout is the longest that one HTTP request waits for it.
	Timeout time.Duration
	// InFlight is the most calls of it at a time.
	InFlight int
}

// The settings of a [Fallback] that leaves them at 0. Under Shadow every request depends on the
// fallback, and there is no other answer to give.
const (
	DefaultFallbackTimeout  = 5 * time.Second
	DefaultFallbackInFlight = 16
	DefaultShadowTimeout    = time.Minute
	DefaultShadowInFlight   = 256
)

func (f *Fallback) withDefaults() (*Fallback, error) {
	switch {
	case f == nil:
		return nil, nil
	case f.Name == "" || f.Local == (f.Decide != nil):
		return nil, errors.New("a fallback needs a Name, and either a Decide or Local")
	case !(f.Below >= 0 && f.Below <= 1):
		return nil, fmt.Errorf("the fallback's threshold is %v; use a probability from 0 to 1", f.Below)
	case f.Timeout < 0 || f.InFlight < 0:
		return nil, errors.New("the fallback's timeout or its calls in flight are negative; use 0 for the default")
	case f.Shadow && f.OnOverload:
		return nil, errors.New("--fallback-on-overload adds nothing to --shadow, which sends on everything; drop one")
	}
	own := *f
	own.Name = oneLine(f.Name)
	if f.Shadow {
		own.Timeout = cmp.Or(own.Timeout, DefaultShadowTimeout)
		own.InFlight = cmp.Or(own.InFlight, DefaultShadowInFlight)
	}
	own.Timeout = cmp.Or(own.Timeout, DefaultFallbackTimeout)
	own.InFlight = cmp.Or(own.InFlight, DefaultFallbackInFlight)
	return &own, nil
}

// fallBack makes one call for each state that has questions for the fallback, and returns how long all took.
func (s *Server) fallBack(
	ctx context.Context, set *modelSet, c call, l *lease, decisions []*decision,
) (time.Duration, error) {
	if !slices.ContainsFunc(decisions, func(d *decision) bool { return len(s.placesToSendOn(d)) > 0 }) {
		return 0, nil
	}
	l.prepared()
	start := time.Now()
	limited, cancel := context.WithTimeout(ctx, s.config.Fallback.Timeout)
	defer cancel()
	decide := s.config.Fallback.Decide
	if set.fallback != nil {
		decide = s.localFallback(set.fallback, l.client)
	}
	var calls sync.WaitGroup
	for _, d := range decisions {
		places := s.placesToSendOn(d)
		if len(places) == 0 {
			continue
		}
		own := decide
		if set.fallback != nil && set.fallback.info.Joint {
			own = askingAll(decide, d.request.Questions)
		}
		calls.Go(func() { s.sendOn(limited, own, d, places) })
	}
	calls.Wait()

	for i, d := range decisions {
		if slices.ContainsFunc(d.reply.Answers, unanswered) {
			failure := *d.reply.fallbackFailure
			failure.Err = c.locate(failure.Err, i)
			return time.Since(start), cmp.Or[error](ctx.Err(), failure.refusal(c.locate(d.reply.refusal, i)))
		}
	}
	return time.Since(start), nil
}

func (s *Server) placesToSendOn(d *decision) (places []int) {
	for place, a := range d.reply.Answers {
		if unanswered(a) || d.partial && d.reply.unsure[a.ID] {
			places = append(places, place)
		}
	}
	return places
}

type decideFunc = func(context.Context, *model.Request) (*model.Result, error)

// localFallback answers through the queue of m's device, on the caller's share of it.
func (s *Server) localFallback(m *servedModel, client string) decideFunc {
	return func(ctx context.Context, request *model.Request) (*model.Result, error) {
		l := s.lease()
		defer l.end()
		l.client = client
		if err := s.checkCall(ctx, l, single(request)); err != nil {
			return nil, err
		}
		t := &task{model: m, request: request}
		if _, err := s.compute(ctx, l, []*task{t}, 0); err != nil {
			return nil, m.explain(err, request)
		}
		return t.result, nil
	}
}

// askingAll shows a joint model all of the caller's questions, and keeps the answers to those
// that were sent on. Its answer to one must not depend on how sure the first model was of the others.
func askingAll(decide decideFunc, all []model.Question) decideFunc {
	return func(ctx context.Context, request *model.Request) (*model.Result, error) {
		whole := *request
		whole.Questions = all
		result, err := decide(ctx, &whole)
		if err != nil {
			return nil, err
		}
		result.Answers = slices.DeleteFunc(result.Answers, func(a model.Answer) bool {
			return !slices.ContainsFunc(request.Questions, func(q model.Question) bool { return q.ID == a.ID })
		})
		return result, nil
	}
}

// sendOn replaces all of the answers at places or none, and marks them.
func (s *Server) sendOn(ctx context.Context, decide decideFunc, d *decision, places []int) {
	// The budgets of a row are the first model's, so they stay behind.
	asked := &model.Request{
		State: d.request.State, Overflow: d.request.Overflow, Orders: d.request.Orders,
		MaxTokens: d.request.MaxTokens, NoCache: d.request.NoCache, HideIDs: d.request.HideIDs,
	}
	for _, place := range places {
		asked.Questions = append(asked.Questions, d.request.Questions[place])
	}
	reply := &d.reply
	// A cut answer needs the caller's leave, or else to be the only one and to say so.
	mayCut := reply.mayCut || s.shadowing() && !reply.strict
	var result *model.Result
	failure := s.callFallback(ctx, func() (err error) {
		result, err = decide(ctx, asked)
		if err != nil {
			return err
		}
		return checkResult(result, asked, mayCut)
	})
	if s.shadowing() {
		reply.Model = s.config.Fallback.Name
		reply.routing = ""
	}
	s.metrics.observeSentOn(reply.Model, failure, len(places))
	reply.sentOn = len(places)
	reply.fallbackFailure = failure
	if failure != nil {
		reply.FallbackErrors = byID(asked.Questions, failure.message)
		return
	}

	reply.AnsweredBy = byID(asked.Questions, s.config.Fallback.Name)
	for i, answer := range withOptions(result.Answers, asked.Questions) {
		reply.Answers[places[i]] = answer.Tempered(d.request.Temperature)
	}
	if s.shadowing() {
		reply.Usage = result.Usage
	}
	addOverflow(&reply.Usage, result.Usage, asked.Questions)
}

// callFallback makes a call once there is a place for it among those in flight. It returns nil on success.
func (s *Server) callFallback(ctx context.Context, call func() error) *fallbackFailure {
	failure := s.tryFallback(ctx, call)
	if failure != nil && errors.Is(ctx.Err(), context.Canceled) {
		return &fallbackFailure{outcome: fallbackCanceled, message: "the request was canceled"}
	}
	return failure
}

func (s *Server) tryFallback(ctx context.Context, call func() error) *fallbackFailure {
	f := s.config.Fallback
	if s.fallbackCalls.Acquire(ctx, 1) != nil {
		message := fmt.Sprintf("its %d calls in flight left no room within %v", f.InFlight, f.Timeout)
		return &fallbackFailure{outcome: fallbackBusy, message: message}
	}
	defer s.fallbackCalls.Release(1)
	s.metrics.fallbackCalls.Inc()
	defer s.metrics.fallbackCalls.Dec()

	err := func() (err error) {
		defer catchPanic(&err)
		return call()
	}()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return &fallbackFailure{outcome: fallbackTimeout, message: fmt.Sprintf("no answer within %v", f.Timeout)}
	}
	return failureOf(err)
}

func checkResult(result *model.Result, asked *model.Request, mayCut bool) error {
	if !slices.EqualFunc(result.Answers, asked.Questions, fits) {
		return &FallbackError{Cause: CauseBadReply, Err: errors.New("its answers do not fit the questions")}
	}
	if wasCut(result.Usage) && !mayCut {
		return &FallbackError{Cause: causeCut, Err: errors.New("it cut the input, which only overflow truncate allows")}
	}
	return nil
}

func fits(a model.Answer, q model.Question) bool {
	outOfRange := func(p float64) bool { return !(p >= 0 && p <= 1) }
	return a.ID == q.ID && len(a.Probabilities) == len(q.Options) &&
		topProbability(a) > 0 && !slices.ContainsFunc(a.Probabilities, outOfRange)
}

// withOptions completes a fallback's answers, which need only their ids and probabilities.
func withOptions(answers []model.Answer, questions []model.Question) []model.Answer {
	complete := slices.Clone(answers)
	for i, q := range questions {
		complete[i].Type = q.Type
		complete[i].Options = q.Options
	}
	return complete
}

// addOverflow adds to usage what the fallback did to make the questions fit.
func addOverflow(usage *model.Usage, fallback model.Usage, questions []model.Question) {
	cutAll := wasCut(fallback) && len(fallback.Truncated) == 0
	for _, q := range questions {
		add := func(ids []string, affected bool) []string {
			if affected && !slices.Contains(ids, q.ID) {
				return append(slices.Clip(ids), q.ID)
			}
			return ids
		}
		usage.Truncated = add(usage.Truncated, cutAll || slices.Contains(fallback.Truncated, q.ID))
		usage.Widened = add(usage.Widened, slices.Contains(fallback.Widened, q.ID))
		usage.Windowed = add(usage.Windowed, slices.Contains(fallback.Windowed, q.ID))
		usage.Narrowed = add(usage.Narrowed, slices.Contains(fallback.Narrowed, q.ID))
	}
}

func byID(questions []model.Question, text string) map[string]string {
	texts := make(map[string]string, len(questions))
	for _, q := range questions {
		texts[q.ID] = text
	}
	return texts
}
