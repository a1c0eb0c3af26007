// Package endpoint sends a request and reads the reply, in Jev's protocol or in
// OpenAI's for decisions or for chat.
package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gavel/dataset"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

const (
	systemOnePath = "/v1/systemone"
	// The limits of a reply, once inflated. An entry takes far more room parsed than sent.
	maxReplyBytes   = 4 << 20
	maxReplyEntries = 50_000
)

// Endpoint is one server. Its methods are safe for concurrent use.
type Endpoint struct {
	// URL comes from Resolve.
	URL        *url.URL
	Model, Key string
	// OpenAI says that URL takes OpenAI's decisions, whose path others use for Jev's.
	OpenAI bool
	// Extra is merged into every body. A null removes its field.
	Extra model.Value
	// Header is added to every request.
	Header http.Header
	// Timeout, when above 0, ends an attempt.
	Timeout time.Duration
	// Retries is how often a request is sent again after an outage or a rate limit.
	Retries   int
	Transport http.RoundTripper
}

// Resolve completes a base URL with Jev's route.
func Resolve(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the URL is malformed; write it as http://HOST:PORT")
	case u.User != nil:
		return nil, errors.New("the URL holds credentials; put the key in a variable and name that with key-env")
	}
	u.Path = strings.TrimRight(u.Path, "/")
	if !IsChat(u) && !strings.HasSuffix(u.Path, "/systemone") && !strings.HasSuffix(u.Path, "/decisions") {
		u.Path = strings.TrimSuffix(u.Path, "/v1") + systemOnePath
	}
	return u, nil
}

// IsChat reports whether u speaks OpenAI's chat protocol.
func IsChat(u *url.URL) bool { return strings.HasSuffix(u.Path, "/chat/completions") }

// Public returns u without its query, which may hold a key.
func Public(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// Redact hides the key, which servers sometimes quote back.
func (e *Endpoint) Redact(text string) string {
	if e.Key == "" {
		return text
	}
	return strings.ReplaceAll(text, e.Key, "[key]")
}

// Body returns request, whose questions these are, about one state, which is valid JSON.
func (e *Endpoint) Body(request model.Value, questions []dataset.Question, spelt json.RawMessage) []byte {
	state, _ := model.ParseValue(spelt)
	switch {
	case IsChat(e.URL):
		return e.Complete(chatRequest(questions, state))
	case e.OpenAI:
		return e.Complete(decisionsRequest(request, questions, state))
	}
	return e.Complete(tree.With(request, "state", state))
}

// Complete adds the model and the extra fields to a body.
func (e *Endpoint) Complete(body model.Value) []byte {
	body = tree.With(body, "model", model.Text(e.Model))
	for _, field := range e.Extra.Fields {
		if body = tree.With(body, field.Key, field.Value); field.Value.Kind == model.Null {
			body = tree.Without(body, field.Key)
		}
	}
	return tree.JSON(body)
}

// Exchange is a finished request.
type Exchange struct {
	Reply
	// Ended is when the last byte came, before any parsing.
	Ended time.Time
	// Unreachable says that no connection could be made.
	Unreachable bool
	// Message is Error with all that the server said, for the user's own terminal.
	Message string
	// RetryAfter is the wait that the server asked for, or 0.
	RetryAfter time.Duration
	// Retries counts the failures that came before it.
	Retries int
	// Body is the reply, or null if that was not JSON.
	Body model.Value
}

// Send posts body, and reads the answers to questions. With none, the answer is the caller's to read.
func (e *Endpoint) Send(ctx context.Context, body []byte, questions []dataset.Question) Exchange {
	x := e.sendOnce(ctx, body, questions)
	for retries := 0; retries < e.Retries && x.Passing() && x.Status != http.StatusPaymentRequired && ctx.Err() == nil; retries++ {
		select {
		case <-time.After(min(cmp.Or(x.RetryAfter, time.Second<<min(retries, 6)/2), time.Minute)):
			x = e.sendOnce(ctx, body, questions)
		case <-ctx.Done():
		}
		x.Retries = retries + 1
	}
	return x
}

func (e *Endpoint) sendOnce(ctx context.Context, body []byte, questions []dataset.Question) Exchange {
	reply, err := e.fetch(ctx, http.MethodPost, e.URL, body)
	x := Exchange{Ended: time.Now(), Reply: Reply{Status: reply.status}}
	if err != nil {
		network, ok := errors.AsType[*net.OpError](err)
		x.Outcome, x.Unreachable = ServiceError, ok && network.Op == "dial"
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			err = fmt.Errorf("no reply within %s", e.Timeout)
		}
	} else {
		x.Outcome, err = e.read(reply, questions, &x)
	}
	if err != nil {
		x.Message, x.Error = plain.Shorten(err.Error(), 400), plain.Shorten(withoutEcho(err, body), 400)
		x.Answers, x.Probabilities, x.Later = nil, nil, nil
		if seconds := parseNumber(reply.header.Get("Retry-After")); seconds != nil {
			x.RetryAfter = time.Duration(min(*seconds, 3600) * float64(time.Second))
		}
	}
	return x
}

type response struct {
	status int
	header http.Header
	body   []byte
}

// start is more of the body than any message quotes.
func (r response) start() string { return string(r.body[:min(len(r.body), 8<<10)]) }

// fetch uses the transport directly: a client would follow redirects, and put
// the URL's query in its errors.
func (e *Endpoint) fetch(ctx context.Context, method string, u *url.URL, body []byte) (response, error) {
	if e.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.Timeout)
		defer cancel()
	}
	request, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "gavel")
	maps.Copy(request.Header, e.Header)
	if e.Key != "" {
		request.Header.Set("Authorization", "Bearer "+e.Key)
	}
	reply, err := e.Transport.RoundTrip(request)
	if err != nil {
		return response{}, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	return response{reply.StatusCode, reply.Header, data}, err
}

func (e *Endpoint) read(reply response, questions []dataset.Question, x *Exchange) (Outcome, error) {
	entries := bytes.Count(reply.body, []byte(",")) + bytes.Count(reply.body, []byte("[")) + bytes.Count(reply.body, []byte("{"))
	tooLarge := len(reply.body) > maxReplyBytes || entries > maxReplyEntries
	if !tooLarge {
		x.Body, _ = model.ParseValue(reply.body)
	}
	body, into, status := x.Body, &x.Reply, reply.status
	// Routers report a provider's failure inside a 200.
	failure := tree.At(body, "error")
	if failure.Kind == model.Null {
		failure = tree.At(body, "choices", 0, "error")
	}
	if status == http.StatusOK && (failure.Kind != model.Null || tree.At(body, "choices", 0, "finish_reason").Text == "error") {
		switch status = http.StatusBadGateway; tree.At(failure, "code").Text {
		case "429":
			status = http.StatusTooManyRequests
		case "402":
			into.Status = http.StatusPaymentRequired
		}
	}
	into.Charge = number(body, "usage", "cost")
	// With the user's own key the provider bills apart. Without, this field repeats the cost.
	if upstream := number(body, "usage", "cost_details", "upstream_inference_cost"); tree.At(body, "usage", "is_byok").Text == "true" {
		into.Charge = sum(cmp.Or(into.Charge, new(0.0)), upstream)
	}
	if status != http.StatusOK {
		message := cmp.Or(errorText(failure), errorText(tree.At(body, "detail")), tree.At(body, "message").Text, reply.start())
		err := &quoting{fmt.Sprintf("HTTP %d", into.Status), strings.TrimSpace(e.Redact(message))}
		if status == http.StatusTooManyRequests {
			return RateLimited, err
		}
		return ServiceError, err
	}

	into.Model = plain.Shorten(e.Redact(tree.At(body, "model").Text), 200)
	readUsage(body, into)
	var err error
	switch {
	case tooLarge:
		err = fmt.Errorf("the reply is over %d MiB or %d entries", maxReplyBytes>>20, maxReplyEntries)
	case body.Kind == model.Null:
		err = &quoting{"the reply is not JSON", plain.Shorten(e.Redact(reply.start()), 60)}
	case len(questions) == 0:
	case IsChat(e.URL):
		err = readChatAnswers(e.Redact, body, questions, into)
	case e.OpenAI:
		err = readDecisions(e.Redact, body, questions, into)
	default:
		err = readAnswers(e.Redact, body, questions, into)
	}
	if err != nil {
		return BadFormat, err
	}
	into.Notes = e.readNotes(body, questions, into.Cut != nil && *into.Cut)
	into.ServerMS, into.Clock = serverTime(body, reply.header)
	into.InferenceMS = number(body, "x_timing", "inference_ms")
	return Valid, nil
}

func errorText(failure model.Value) string {
	return cmp.Or(tree.At(failure, "message").Text, tree.Text(failure))
}

// number is nil unless the path leads to a plausible count, time or charge. Servers
// differ in their optional fields, and one of another type must not spoil an answer.
func number(v model.Value, path ...any) *float64 {
	if v = tree.At(v, path...); v.Kind != model.Number {
		return nil
	}
	return parseNumber(v.Text)
}

func flag(v model.Value, path ...any) *bool {
	if v = tree.At(v, path...); v.Kind != model.Bool {
		return nil
	}
	return new(v.Text == "true")
}

func readUsage(body model.Value, into *Reply) {
	usage := tree.At(body, "usage")
	into.InputTokens = cmp.Or(number(usage, "input_tokens"), number(usage, "prompt_tokens"))
	into.OutputTokens = cmp.Or(number(usage, "output_tokens"), number(usage, "completion_tokens"))
	into.Cut = cmp.Or(flag(usage, "truncated"), flag(body, "truncated"))
	into.Rows = number(usage, "rows")
	into.Cached = tree.At(usage, "state_cached").Text == "true"
}
