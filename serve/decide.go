package serve

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"gavel/model"
	"gavel/serve/internal/queue"
	"gavel/weights"
)

// Decide answers a request as POST /v1/systemone does, without HTTP and its logs.
// With an error, only the reply's Timing is set.
func (s *Server) Decide(ctx context.Context, request *model.Request) (Reply, error) {
	if err := request.Validate(); err != nil {
		return Reply{}, err
	}
	l := s.lease()
	defer l.end()
	replies, timing, err := s.decide(ctx, single(request), l)
	if err != nil {
		return Reply{Timing: timing}, err
	}
	return replies[0], nil
}

// call is what one HTTP request asks for.
type call struct {
	requests []*model.Request
	// together, unless 0, is the most requests that are computed together.
	together int
	// locate puts the error of one of the requests in the dialect's terms.
	locate func(err error, request int) error
	// encode takes a reply for each request. [inputSize] must bound what it writes,
	// after multiplying by replyScale if that is set.
	encode     func([]Reply) model.Value
	replyScale int
	// isShadow says that the fallback has answered already, and that the models do so for the record.
	isShadow bool
}

func single(request *model.Request) call {
	encode := func(replies []Reply) model.Value { return replies[0].Value() }
	return call{requests: []*model.Request{request}, locate: locateNothing, encode: encode}
}

func locateNothing(err error, _ int) error { return err }

// decision is one state's request on its way to a reply.
type decision struct {
	// request has the server's defaults and limits filled in.
	request *model.Request
	model   *servedModel
	// task is nil if the model knows none of the questions.
	task *task
	// reply has a place for each answer, which has no probabilities until it is given.
	reply Reply
	// partial lets the model leave the questions that it cannot take.
	partial bool
}

// decide answers all of a call or none of it: first with the models, then with the fallback.
func (s *Server) decide(ctx context.Context, c call, l *lease) ([]Reply, Timing, error) {
	start := time.Now()
	set, err := s.acquireModels()
	if err != nil {
		return nil, Timing{}, err
	}
	defer set.release()
	decisions, err := s.startDecisions(ctx, set, c, l)
	if err != nil {
		return nil, Timing{}, err
	}

	var timing Timing
	if c.isShadow || !s.shadowing() {
		timing, err = s.answerLocally(ctx, c, l, decisions)
	}
	if err == nil && !c.isShadow {
		timing.Fallback, err = s.fallBack(ctx, set, c, l, decisions)
	}
	timing.finish(start)
	if err != nil {
		return nil, timing, err
	}
	replies := make([]Reply, len(decisions))
	for i, d := range decisions {
		replies[i] = d.reply
		replies[i].Timing = timing
	}
	return replies, timing, nil
}

// startDecisions holds a call to the limits that need no tokenizer, and finds each request's model.
func (s *Server) startDecisions(ctx context.Context, set *modelSet, c call, l *lease) ([]*decision, error) {
	if err := s.checkCall(ctx, l, c); err != nil {
		return nil, err
	}
	decisions := make([]*decision, len(c.requests))
	for i, request := range c.requests {
		named, err := set.find(request.Model)
		if err != nil && c.isShadow {
			named = set.defaultModel // The name is one of the fallback's.
		} else if err != nil {
			return nil, err
		}
		if s.config.StrictJev && request.MinConfidence != nil {
			return nil, errStrictMinConfidence
		}
		own := *request
		own.HideIDs = request.HideIDs || s.config.StrictJev
		own.Overflow = cmp.Or(request.Overflow, s.config.Overflow)
		own.MaxTokens = min(cmp.Or(request.MaxTokens, s.config.Limits.RequestTokens), s.config.Limits.RequestTokens)

		m, routing := named.pick(request)
		d := &decision{request: &own, model: m, partial: s.config.Fallback != nil && m != set.fallback}
		d.reply = Reply{
			Model:         m.info.Name,
			Result:        model.Result{Answers: make([]model.Answer, len(request.Questions))},
			MinConfidence: request.MinConfidence,
			request:       request,
			callBytes:     l.reserved,
			fingerprint:   named.info.Fingerprint,
			routing:       routing,
			withLatency:   s.config.LatencyField,
			mayCut:        own.Overflow == model.OverflowTruncate,
			strict:        s.config.StrictJev,
		}
		if d.partial {
			d.reply.fallbackBelow = s.config.Fallback.Below
		}
		decisions[i] = d
	}
	return decisions, nil
}

var errStrictMinConfidence = &model.RequestError{
	Fault: model.FaultValue,
	Path:  []string{"min_confidence"},
	Reason: "under --strict-jev a reply has no field for its verdict; " +
		"remove it, and compare the probabilities yourself",
}

// answerLocally has each decision's model answer what it can.
func (s *Server) answerLocally(ctx context.Context, c call, l *lease, decisions []*decision) (Timing, error) {
	var tasks []*task
	for _, d := range decisions {
		d.task = d.newTask()
		if d.task != nil {
			tasks = append(tasks, d.task)
		}
	}
	timing, err := s.compute(ctx, l, tasks, c.together)

	// The fallback may take what a full queue refuses.
	hasNoFallback := slices.ContainsFunc(decisions, func(d *decision) bool { return !d.partial })
	spillsOver := errors.Is(err, queue.ErrFull) && !hasNoFallback && s.config.Fallback.OnOverload
	for i, d := range decisions {
		switch {
		case spillsOver:
			d.reply.refusal = err
		case d.task == nil:
		case d.task.failed:
			return timing, c.locate(d.model.explain(err, d.task.request), i)
		case err == nil:
			d.takeResult(d.task)
		}
	}
	if spillsOver {
		return timing, nil
	}
	return timing, err
}

func (d *decision) newTask() *task {
	fit := d.model.info.Fit
	d.reply.fitted = fittedByID(fit, d.request.Questions)
	if !d.partial || fit == nil || !fit.Closed {
		return &task{model: d.model, request: d.request, mayFail: d.partial}
	}
	known := *d.request
	known.Questions = nil
	for _, q := range d.request.Questions {
		if _, found := d.reply.fitted[q.ID]; found {
			known.Questions = append(known.Questions, q)
		} else if d.reply.refusal == nil {
			d.reply.refusal = fit.Unknown(q)
		}
	}
	if known.Questions == nil {
		return nil
	}
	return &task{model: d.model, request: &known, mayFail: true}
}

// takeResult puts a task's answers, which may be for only some of the questions, in their places.
func (d *decision) takeResult(t *task) {
	if t.err != nil {
		d.reply.refusal = t.err
		return
	}
	d.reply.Usage = t.result.Usage
	next := 0
	for place, q := range d.request.Questions {
		if next < len(t.request.Questions) && t.request.Questions[next].ID == q.ID {
			d.reply.Answers[place] = t.result.Answers[next]
			next++
		}
	}
	d.reply.markUnsure()
}

// explain returns the error with which m failed on a request, in the request's terms.
func (m *servedModel) explain(err error, request *model.Request) error {
	if errors.Is(err, weights.ErrChanged) {
		m.filesChanged.Store(true)
	}
	return locateUnsupported(err, request)
}

func unanswered(a model.Answer) bool { return a.Probabilities == nil }
