package endpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"gavel/dataset"
	"gavel/internal/retry"
	"gavel/model"
)

const (
	// maxReplyBytes is the limit of a reply, once inflated.
	maxReplyBytes = 4 << 20
	// maxRetryAfter is the longest that a server can make a retry wait.
	maxRetryAfter = time.Minute
)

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
	// Fingerprint identifies the weights of a gavel server that answered, and is otherwise empty.
	Fingerprint string
	// Body is the reply, or null if that was not JSON.
	Body model.Value
	// Raw and Header are the reply as it came, and nil unless it came whole.
	// In a reply that is not Valid, the secrets are hidden.
	Raw    []byte
	Header http.Header
}

// Error is a failed exchange. Its text holds no secret and no echo of the state.
type Error struct{ Exchange }

func (e *Error) Error() string { return e.Reply.Error }

// Send posts body, and reads the answers to questions. With none, the answer is the caller's to read.
func (e *Endpoint) Send(ctx context.Context, body []byte, questions []dataset.Question) Exchange {
	return e.SendUntil(ctx, body, questions, func(x Exchange, _ time.Duration) bool { return x.Retries >= e.Retries })
}

// SendUntil is Send, with giveUp in place of Retries. That hears of every attempt, a valid one too.
func (e *Endpoint) SendUntil(
	ctx context.Context, body []byte, questions []dataset.Question, giveUp func(x Exchange, took time.Duration) bool,
) (x Exchange) {
	// If ctx ends a wait, the last failure stands.
	_ = retry.Do(ctx, func(retries int) (again bool, wait time.Duration) {
		start := time.Now()
		x = e.sendOnce(ctx, body, questions)
		x.Retries = retries
		stop := giveUp(x, time.Since(start))
		return !stop && x.Transient() && x.Status != http.StatusPaymentRequired, min(x.RetryAfter, maxRetryAfter)
	})
	return x
}

func (e *Endpoint) sendOnce(ctx context.Context, body []byte, questions []dataset.Question) Exchange {
	reply, err := e.fetch(ctx, http.MethodPost, e.URL, body)
	x := Exchange{Ended: time.Now(), Reply: Reply{Status: reply.status}}
	if err != nil {
		network, isNetwork := errors.AsType[*net.OpError](err)
		x.Unreachable = isNetwork && network.Op == "dial"
		x.Outcome = ServiceError
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			err = fmt.Errorf("no reply within %s", e.Timeout)
		}
	} else {
		x.Outcome, err = e.read(reply, questions, &x)
	}
	if err != nil {
		x.Message, x.Error = e.explain(err, body)
		x.Answers, x.Probabilities, x.Later = nil, nil, nil
		x.RetryAfter = retry.After(reply.header)
		e.redactRaw(&x)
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
	if e.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.Timeout)
		defer cancel()
	}
	request, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return response{}, ErrMalformedURL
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
