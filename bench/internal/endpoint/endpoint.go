// Package endpoint sends one benchmark request and reads the reply, in Jev's
// protocol or in OpenAI's chat protocol.
package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gavel/bench/internal/jsonobject"
	"gavel/bench/internal/record"
	"gavel/bench/internal/workload"
	"gavel/internal/plain"
)

const (
	systemOnePath = "/v1/systemone"
	maxReplyBytes = 16 << 20
)

// Endpoint is one server. Its methods are safe for concurrent use.
type Endpoint struct {
	// URL comes from Resolve.
	URL        *url.URL
	Model, Key string
	// Extra is merged into every body. A null removes its field.
	Extra     jsonobject.Object
	Timeout   time.Duration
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

// Body returns the request for one state.
func (e *Endpoint) Body(w *workload.Workload, state json.RawMessage) []byte {
	body := w.Request.With("state", state)
	if IsChat(e.URL) {
		body = chatRequest(w.Questions[0], state)
	}
	body = body.With("model", jsonobject.Quote(e.Model))
	for _, field := range e.Extra {
		if string(field.Value) == "null" {
			body = body.Without(field.Key)
		} else {
			body = body.With(field.Key, field.Value)
		}
	}
	return body.JSON()
}

// Exchange is a finished request.
type Exchange struct {
	record.Reply
	// Ended is when the last byte came, before any parsing.
	Ended time.Time
	// Unreachable says that no connection could be made.
	Unreachable bool
}

// Send posts body once, with no retry.
func (e *Endpoint) Send(ctx context.Context, body []byte, questions []workload.Question) Exchange {
	reply, err := e.fetch(ctx, http.MethodPost, e.URL, body)
	x := Exchange{Ended: time.Now(), Reply: record.Reply{Status: reply.status}}
	if err != nil {
		network, ok := errors.AsType[*net.OpError](err)
		x.Outcome, x.Unreachable = record.ServiceError, ok && network.Op == "dial"
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("no reply within %s", e.Timeout)
		}
	} else {
		x.Outcome, err = e.read(reply, questions, &x.Reply)
	}
	if err != nil {
		x.Error, x.Answers, x.Probabilities, x.Later = plain.Shorten(err.Error(), 400), nil, nil, nil
	}
	return x
}

type response struct {
	status int
	header http.Header
	body   []byte
}

// fetch uses the transport directly: a client would follow redirects, and put
// the URL's query in its errors.
func (e *Endpoint) fetch(ctx context.Context, method string, u *url.URL, body []byte) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return response{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Cache-Control", "no-cache")
	request.Header.Set("User-Agent", "gavel-bench")
	if e.Key != "" {
		request.Header.Set("Authorization", "Bearer "+e.Key)
	}
	reply, err := e.Transport.RoundTrip(request)
	if err != nil {
		return response{}, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	return response{reply.StatusCode, reply.Header, data}, err
}

func (e *Endpoint) read(reply response, questions []workload.Question, into *record.Reply) (record.Outcome, error) {
	body := parseTree(reply.body)
	status := reply.status
	// Routers report a provider's failure inside a 200.
	failure := cmp.Or(body.at("error").present(), body.at("choices", 0, "error").present())
	if status == http.StatusOK && failure != nil {
		status = http.StatusBadGateway
		if code := failure.at("code").number(); code != nil && *code == http.StatusTooManyRequests {
			status = http.StatusTooManyRequests
		}
	}
	into.Charge = body.at("usage", "cost").number()
	if status != http.StatusOK {
		message := cmp.Or(errorText(failure), errorText(body.at("detail").present()), body.at("message").text(), string(reply.body))
		err := fmt.Errorf("HTTP %d: %s", reply.status, strings.TrimSpace(e.Redact(message)))
		if status == http.StatusTooManyRequests {
			return record.RateLimited, err
		}
		return record.ServiceError, err
	}

	into.Model = plain.Shorten(e.Redact(body.at("model").text()), 200)
	readUsage(body, into)
	var err error
	switch {
	case body.value == nil:
		err = fmt.Errorf("the reply is not JSON: %q", plain.Shorten(e.Redact(string(reply.body)), 60))
	case IsChat(e.URL):
		err = readChatAnswer(e.Redact, body, questions[0], into)
	default:
		err = readAnswers(e.Redact, body, questions, into)
	}
	if err != nil {
		return record.BadFormat, err
	}
	into.ServerMS, into.Clock = serverTime(body, reply.header)
	into.InferenceMS = body.at("x_timing", "inference_ms").number()
	return record.Valid, nil
}

func errorText(failure *tree) string {
	if failure == nil {
		return ""
	}
	return cmp.Or(failure.text(), failure.at("message").text(), failure.String())
}

func readUsage(body tree, into *record.Reply) {
	usage := body.at("usage")
	into.InputTokens = cmp.Or(usage.at("input_tokens").number(), usage.at("prompt_tokens").number())
	into.OutputTokens = cmp.Or(usage.at("output_tokens").number(), usage.at("completion_tokens").number())
	into.Cut = cmp.Or(usage.at("truncated").flag(), body.at("truncated").flag())
	into.Rows, into.Rechecked = usage.at("rows").number(), usage.at("rechecked").number()
	into.Cached = usage.at("state_cached").value == true
}
