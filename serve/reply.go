package serve

import "gavel/model"

// Reply is what the server sends for an answered request.
type Reply struct {
	// Model names the model that answered, never an alias of it.
	Model string
	model.Result
	// MinConfidence is the request's.
	MinConfidence model.Thresholds
	Timing        Timing
	// AnsweredBy has the fallback's name for the ids that it answered, and FallbackErrors
	// the cause for those that it should have. Usage counts the model's tokens alone, but
	// also lists the questions that the fallback cut.
	AnsweredBy, FallbackErrors map[string]string

	// request is as the caller sent it, and callBytes the memory that its whole call holds.
	request   *model.Request
	callBytes int64
	// fingerprint is that of the model or router that the request named.
	fingerprint string

	// fitted has, by id, the questions that the model was fitted to. It is nil for a model without any.
	fitted map[string]model.FittedQuestion
	// fallbackBelow is [Fallback.Below], if the model has a fallback.
	fallbackBelow float64
	// unsure has the ids whose answer from the model was under its threshold.
	unsure map[string]bool
	// sentOn counts the questions for the fallback. fallbackFailure is nil if it answered them.
	sentOn          int
	fallbackFailure *fallbackFailure

	// routing says why a router picked Model, and is empty if none did.
	routing     string
	withLatency bool
	// mayCut says that the policy was to truncate, and strict that only Jev's own fields are sent.
	mayCut, strict bool
}

// MarshalJSON writes Jev's reply, with questions and options in request order.
func (r Reply) MarshalJSON() ([]byte, error) { return r.Value().MarshalJSON() }

// Value is the reply as a JSON tree.
func (r Reply) Value() model.Value {
	var answers, reply object
	for _, a := range r.Answers {
		answers.add(a.ID, r.answerValue(a))
	}
	reply.add("model", model.Text(r.Model))
	reply.add("answers", answers.value())
	reply.add("usage", r.usageValue())
	if r.strict {
		return reply.value()
	}
	// Jev's contract has no such field, so it comes only where upstream sends it too.
	if r.mayCut {
		reply.add("truncated", boolean(wasCut(r.Usage)))
	}
	if r.withLatency {
		reply.add("latency_ms", literal(milliseconds(r.Timing.Inference)))
	}
	if r.routing != "" {
		var routing object
		routing.add("model", model.Text(r.Model))
		routing.add("reason", model.Text(r.routing))
		reply.add("x_routing", routing.value())
	}
	reply.add("x_timing", r.Timing.value())
	return reply.value()
}

func (r Reply) answerValue(a model.Answer) model.Value {
	var o object
	o.add("type", model.Text(string(a.Type)))
	switch a.Type {
	case model.Choice:
		o.add("choice", model.Text(a.Choice()))
		o.add("confidence", float(a.Confidence()))
		o.add("probabilities", byLabel(a, func(i int) model.Value { return float(a.Probabilities[i]) }))
	case model.Score:
		o.add("score", float(a.Score()))
		o.add("confidence", float(a.Confidence()))
		o.add("legend", byLabel(a, func(i int) model.Value { return legend(a.Options[i].Description) }))
		o.add("probabilities", byLabel(a, func(i int) model.Value { return float(a.Probabilities[i]) }))
	case model.Noul:
		o.add("noul", float(a.Noul()))
	}
	if r.strict {
		return o.value()
	}
	o.add("answer_confidence", float(topProbability(a)))
	if a.Type != model.Noul {
		o.add("x_jev_confidence", float(a.Confidence()))
	}
	if a.Orders > 0 {
		o.add("x_orders", integer(a.Orders))
		o.add("x_orders_agreed", integer(a.OrdersAgreed))
	}
	if r.MinConfidence != nil {
		r.addAbstention(&o, "", a) // Laya's clients, which send min_confidence, read these names.
	}
	r.addAbstention(&o, "x_", a)
	if r.lacksThreshold(a) {
		o.add("x_no_threshold", boolean(true))
	}
	if name, found := r.AnsweredBy[a.ID]; found {
		o.add("x_answered_by", model.Text(name))
	}
	if cause, found := r.FallbackErrors[a.ID]; found {
		o.add("x_fallback_error", model.Text(cause))
	}
	return o.value()
}

func (r Reply) addAbstention(o *object, prefix string, a model.Answer) {
	least, applies := r.Threshold(a)
	if !applies {
		return
	}
	verdict := "passed"
	if r.Abstains(a) {
		verdict = "abstained"
		o.add(prefix+"low_confidence", boolean(true))
	}
	o.add(prefix+"abstention", model.Text(verdict))
	o.add(prefix+"abstention_threshold", float(least))
}

// legend spells out a number or a boolean, which Jev's clients do not take for a level.
func legend(level model.Value) model.Value {
	if level.Kind == model.Number || level.Kind == model.Bool {
		return model.Text(level.Text)
	}
	return level
}

func byLabel(a model.Answer, entry func(option int) model.Value) model.Value {
	o := make(object, 0, len(a.Options))
	for i, option := range a.Options {
		o.add(option.Label, entry(i))
	}
	return o.value()
}

func wasCut(u model.Usage) bool { return u.StateTokensDropped > 0 || len(u.Truncated) > 0 }

func (r Reply) usageValue() model.Value {
	var o object
	u := r.Usage
	o.add("input_tokens", integer(u.InputTokens))
	o.add("output_tokens", integer(0))
	if r.strict {
		return o.value()
	}
	o.add("state_tokens", integer(u.StateTokens))
	o.add("state_tokens_used", integer(u.StateTokens-u.StateTokensDropped))
	o.add("state_tokens_dropped", integer(u.StateTokensDropped))
	o.add("truncated", boolean(wasCut(u)))
	for _, list := range overflowLists(u) {
		if len(list.ids) > 0 || list.action == "truncated" {
			o.add(list.action+"_questions", texts(list.ids))
		}
	}
	if u.Rows > 0 {
		o.add("rows", integer(u.Rows))
	}
	if u.StateCached {
		o.add("state_cached", boolean(true))
	}
	return o.value()
}

// overflowList is the questions to which one thing was done to make them fit.
type overflowList struct {
	action string
	ids    []string
}

func overflowLists(u model.Usage) [4]overflowList {
	return [...]overflowList{
		{"truncated", u.Truncated}, {"widened", u.Widened}, {"windowed", u.Windowed}, {"narrowed", u.Narrowed},
	}
}
