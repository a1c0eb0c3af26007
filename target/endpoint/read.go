package endpoint

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
)

// maxReplyEntries is a limit of its own because an entry takes far more memory parsed than sent.
const maxReplyEntries = 50_000

var errTooLarge = fmt.Errorf("the reply is over %d MiB or %d entries", maxReplyBytes>>20, maxReplyEntries)

// tooLarge counts inside strings too, since a chat model's text may be parsed in turn.
func (r response) tooLarge() bool {
	entries := 0
	for _, mark := range []string{",", "[", "{"} {
		entries += bytes.Count(r.body, []byte(mark))
	}
	return len(r.body) > maxReplyBytes || entries > maxReplyEntries
}

// start is more of the body than any message quotes.
func (r response) start() string { return string(r.body[:min(len(r.body), 8<<10)]) }

func (e *Endpoint) read(reply response, questions []dataset.Question, x *Exchange) (Outcome, error) {
	if len(reply.body) <= maxReplyBytes {
		x.Raw, x.Header = reply.body, reply.header
	}
	tooLarge := reply.tooLarge()
	if !tooLarge {
		x.Body, _ = model.ParseValue(reply.body)
	}
	body, into := x.Body, &x.Reply
	into.Charge = readCharge(tree.At(body, "usage"))
	if outcome, err := readFailure(reply, body, into); err != nil {
		return outcome, err
	}

	into.Model = e.quote(tree.At(body, "model").Text, longQuote)
	x.Fingerprint = e.quote(reply.header.Get("X-Model-Fingerprint"), longQuote)
	readUsage(body, into)
	var err error
	switch {
	case tooLarge:
		err = errTooLarge
	case body.Kind == model.Null:
		err = &quotingError{"the reply is not JSON", reply.start(), shortQuote}
	case len(questions) == 0:
	case IsChat(e.URL):
		err = readChatAnswers(body, questions, into)
	case e.OpenAI:
		err = readDecisions(body, questions, into)
	default:
		err = readAnswers(body, questions, into)
	}
	if err != nil {
		return BadFormat, err
	}
	e.readNotes(body, reply.header, questions, into)
	into.ServerMS, into.Clock = serverTime(body, reply.header)
	into.InferenceMS = number(body, "x_timing", "inference_ms")
	return Valid, nil
}

// readFailure also finds a provider's failure that a router reports inside a 200.
func readFailure(reply response, body model.Value, into *Reply) (Outcome, error) {
	failure := tree.At(body, "error")
	if failure.Kind == model.Null {
		failure = tree.At(body, "choices", 0, "error")
	}
	limited := reply.status == http.StatusTooManyRequests
	if reply.status == http.StatusOK {
		if failure.Kind == model.Null && tree.At(body, "choices", 0, "finish_reason").Text != "error" {
			return Valid, nil
		}
		code := tree.At(failure, "code").Text
		limited = code == "429"
		if code == "402" {
			into.Status = http.StatusPaymentRequired
		}
	}
	said := cmp.Or(errorText(failure), errorText(tree.At(body, "detail")), tree.At(body, "message").Text, reply.start())
	err := &quotingError{fmt.Sprintf("HTTP %d", into.Status), said, longQuote}
	if limited {
		return RateLimited, err
	}
	return ServiceError, err
}

// readAnswers reads those of Jev's protocol.
func readAnswers(body model.Value, questions []dataset.Question, into *Reply) error {
	for i, question := range questions {
		answer := tree.At(body, "answers", question.ID)
		label, probabilities, err := question.ReadAnswer(answer)
		if err != nil {
			failure := fmt.Sprintf("the answer to %q %v", question.ID, err)
			return &quotingError{failure, string(tree.JSON(answer)), shortQuote}
		}
		into.Answers = append(into.Answers, label)
		if i == 0 {
			into.Probabilities = probabilities
		} else {
			into.Later = append(into.Later, probabilities)
		}
	}
	return nil
}

func errorText(failure model.Value) string {
	return cmp.Or(tree.At(failure, "message").Text, tree.Text(failure))
}

func readCharge(usage model.Value) *float64 {
	charge := number(usage, "cost")
	if tree.At(usage, "is_byok").Text != "true" {
		return charge
	}
	// With the user's own key, the provider bills apart from the router.
	return sum(cmp.Or(charge, new(0.0)), number(usage, "cost_details", "upstream_inference_cost"))
}

func readUsage(body model.Value, into *Reply) {
	usage := tree.At(body, "usage")
	into.InputTokens = cmp.Or(number(usage, "input_tokens"), number(usage, "prompt_tokens"))
	into.OutputTokens = cmp.Or(number(usage, "output_tokens"), number(usage, "completion_tokens"))
	into.Cut = cmp.Or(flag(usage, "truncated"), flag(body, "truncated"))
	into.Rows = number(usage, "rows")
	into.Cached = tree.At(usage, "state_cached").Text == "true"
}

// number is nil unless the path leads to a plausible count, time or charge. Servers
// differ in their optional fields, and one of another type must not spoil an answer.
func number(v model.Value, path ...any) *float64 {
	found := tree.At(v, path...)
	if found.Kind != model.Number {
		return nil
	}
	return parseNumber(found.Text)
}

func flag(v model.Value, path ...any) *bool {
	found := tree.At(v, path...)
	if found.Kind != model.Bool {
		return nil
	}
	return new(found.Text == "true")
}
