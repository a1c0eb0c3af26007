package serve

import (
	"gavel/model"
	"gavel/model/tree"
)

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
	// refusal is why the model left some questions to the fallback.
	refusal error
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
	answers := tree.Of()
	for _, a := range r.Answers {
		tree.Add(&answers, a.ID, r.answerValue(a))
	}
	reply := tree.Of("model", r.Model, "answers", answers, "usage", r.usageValue())
	if r.strict {
		return reply
	}
	// Jev's contract has no such field, so it comes only where upstream sends it too.
	if r.mayCut {
		tree.Add(&reply, "truncated", wasCut(r.Usage))
	}
	if r.withLatency {
		tree.Add(&reply, "latency_ms", tree.Number(milliseconds(r.Timing.Inference)))
	}
	if r.routing != "" {
		tree.Add(&reply, "x_routing", tree.Of("model", r.Model, "reason", r.routing))
	}
	tree.Add(&reply, "x_timing", r.Timing.value())
	return reply
}

// jevAnswer has the fields of Jev's contract.
func jevAnswer(a model.Answer) model.Value {
	if a.Type == model.Noul {
		return tree.Of("type", "noul", "noul", a.Noul())
	}
	probabilities, levels := tree.Of(), tree.Of()
	for i, option := range a.Options {
		tree.Add(&probabilities, option.Label, a.Probabilities[i])
	}
	if a.Type == model.Choice {
		return tree.Of("type", "choice", "choice", a.Choice(),
			"confidence", a.Confidence(), "probabilities", probabilities)
	}
	for _, option := range a.Options {
		tree.Add(&levels, option.Label, legend(option.Description))
	}
	return tree.Of("type", "score", "score", a.Score(),
		"confidence", a.Confidence(), "legend", levels, "probabilities", probabilities)
}

func (r Reply) answerValue(a model.Answer) model.Value {
	o := jevAnswer(a)
	if r.strict {
		return o
	}
	tree.Add(&o, "answer_confidence", topProbability(a))
	if a.Type != model.Noul {
		tree.Add(&o, "x_jev_confidence", a.Confidence())
	}
	if a.Orders > 0 {
		tree.Add(&o, "x_orders", a.Orders, "x_orders_agreed", a.OrdersAgreed)
	}
	if r.MinConfidence != nil {
		r.addAbstention(&o, "", a) // Laya's clients, which send min_confidence, read these names.
	}
	r.addAbstention(&o, "x_", a)
	if r.lacksThreshold(a) {
		tree.Add(&o, "x_no_threshold", true)
	}
	if name, found := r.AnsweredBy[a.ID]; found {
		tree.Add(&o, "x_answered_by", name)
	}
	if cause, found := r.FallbackErrors[a.ID]; found {
		tree.Add(&o, "x_fallback_error", cause)
	}
	return o
}

func (r Reply) addAbstention(o *model.Value, prefix string, a model.Answer) {
	least, applies := r.Threshold(a)
	if !applies {
		return
	}
	verdict := "passed"
	if r.Abstains(a) {
		verdict = "abstained"
		tree.Add(o, prefix+"low_confidence", true)
	}
	tree.Add(o, prefix+"abstention", verdict, prefix+"abstention_threshold", least)
}

// legend spells out a number or a boolean, which Jev's clients do not take for a level.
func legend(level model.Value) model.Value {
	if level.Kind == model.Number || level.Kind == model.Bool {
		return model.Text(level.Text)
	}
	return level
}

func wasCut(u model.Usage) bool { return u.StateTokensDropped > 0 || len(u.Truncated) > 0 }

func (r Reply) usageValue() model.Value {
	u := r.Usage
	o := tree.Of("input_tokens", u.InputTokens, "output_tokens", 0)
	if r.strict {
		return o
	}
	tree.Add(&o, "state_tokens", u.StateTokens, "state_tokens_used", u.StateTokens-u.StateTokensDropped)
	tree.Add(&o, "state_tokens_dropped", u.StateTokensDropped, "truncated", wasCut(u))
	for _, list := range overflowLists(u) {
		if len(list.ids) > 0 || list.action == "truncated" {
			tree.Add(&o, list.action+"_questions", list.ids)
		}
	}
	if u.Rows > 0 {
		tree.Add(&o, "rows", u.Rows)
	}
	if u.StateCached {
		tree.Add(&o, "state_cached", true)
	}
	return o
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
