package target

import (
	"context"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/floats"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
	"gavel/serve"
	"gavel/target/endpoint"
)

// idleConnections is above any number of requests that are usefully in flight.
const idleConnections = 1024

// Client asks an open target. It is safe for concurrent use, once its Timeout and Retries are set.
type Client struct {
	endpoint.Endpoint
	name string
	// loaded and server are nil unless the target is a local model.
	loaded model.Model
	server *serve.Server
}

// Open loads a local model, which then answers in this process and on no port.
// For a URL it sends nothing yet.
func (t Target) Open(ctx context.Context) (*Client, error) {
	e, err := t.Endpoint()
	if err != nil {
		return nil, err
	}
	c := &Client{Endpoint: e, name: t.Title()}
	if t.local == nil {
		c.Transport = &http.Transport{
			Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: idleConnections, ForceAttemptHTTP2: true,
		}
		return c, nil
	}
	c.loaded, c.server, err = t.openServer(ctx)
	if err != nil {
		return nil, err
	}
	c.Transport = inProcess{c.server.Handler()}
	c.URL, err = endpoint.Resolve("http://localhost")
	return c, err
}

// inProcess hands requests to a server's routes with no socket between.
type inProcess struct{ routes http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.routes.ServeHTTP(recorder, request)
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

// Name is the target's [Target.Title].
func (c *Client) Name() string { return c.name }

// Close frees a local model. No call may be in progress.
func (c *Client) Close() error {
	if transport, ok := c.Transport.(*http.Transport); ok {
		transport.CloseIdleConnections()
	}
	if c.loaded == nil {
		return nil
	}
	return c.loaded.Close()
}

// Decide answers a valid request, whatever model it names. A URL gets the state and
// the questions alone. An answer that came without probabilities, as a chat model's
// does, has 1 for the option named. A URL's failure is an [*endpoint.Error].
func (c *Client) Decide(ctx context.Context, request *model.Request) (*model.Result, error) {
	if c.server != nil {
		own := *request
		own.Model = ""
		reply, err := c.server.Decide(ctx, &own)
		if err != nil {
			return nil, err
		}
		return &reply.Result, nil
	}
	// Only Laya's servers know a noul's labels and the order of options.
	portable := model.Request{State: request.State, Questions: slices.Clone(request.Questions)}
	for i := range portable.Questions {
		portable.Questions[i].NoulLabels = nil
		portable.Questions[i].OptionOrder = nil
	}
	questions := dataset.QuestionsOf(request)
	x := c.Send(ctx, c.Encode(portable.Value(), questions), questions)
	switch {
	case x.Outcome == endpoint.Valid:
		return resultOf(x, request.Questions), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, &endpoint.Error{Exchange: x}
}

// Relay posts body as it is, once. request is what body asks, or nil if that is not
// known. The result is nil then, and whenever the reply is not valid.
func (c *Client) Relay(ctx context.Context, body []byte, request *model.Request) (endpoint.Exchange, *model.Result) {
	var questions []dataset.Question
	if request != nil {
		questions = dataset.QuestionsOf(request)
	}
	x := c.SendUntil(ctx, body, questions, func(endpoint.Exchange, time.Duration) bool { return true })
	if request == nil || x.Outcome != endpoint.Valid {
		return x, nil
	}
	return x, resultOf(x, request.Questions)
}

func resultOf(x endpoint.Exchange, questions []model.Question) *model.Result {
	result := &model.Result{Usage: usageOf(x, questions)}
	distributions := x.Distributions()
	for i, q := range questions {
		p := make([]float64, len(q.Options))
		if i < len(distributions) {
			copy(p, distributions[i])
		}
		named := slices.IndexFunc(q.Options, func(option model.Option) bool { return option.Label == x.Answers[i] })
		if floats.Sum(p) == 0 {
			p[named] = 1
		}
		// Jev rounds to two decimals. They may then not sum to 1, and its choice may tie with an earlier option.
		floats.Scale(1/floats.Sum(p), p)
		if top := floats.MaxIdx(p); top != named && p[top] == p[named] {
			p[named] = math.Nextafter(p[named], 1)
		}
		answer := model.Answer{ID: q.ID, Type: q.Type, Options: q.Options, Probabilities: p}
		result.Answers = append(result.Answers, answer)
	}
	return result
}

// usageOf has the tokens that a server counted, and what it says that it did to long input.
func usageOf(x endpoint.Exchange, questions []model.Question) model.Usage {
	said := tree.At(x.Body, "usage")
	tokens := func(field string) int {
		count, _ := strconv.Atoi(tree.At(said, field).Text)
		return max(count, 0)
	}
	usage := model.Usage{StateTokens: tokens("state_tokens"), StateTokensDropped: tokens("state_tokens_dropped")}
	if x.InputTokens != nil {
		usage.InputTokens = int(*x.InputTokens)
	}
	lists := map[string]*[]string{
		"widened_questions":  &usage.Widened,
		"windowed_questions": &usage.Windowed,
		"narrowed_questions": &usage.Narrowed,
	}
	for i, q := range questions {
		if x.Note(i).Cut {
			usage.Truncated = append(usage.Truncated, q.ID)
		}
		for field, ids := range lists {
			if slices.ContainsFunc(tree.At(said, field).Items, func(id model.Value) bool { return id.Text == q.ID }) {
				*ids = append(*ids, q.ID)
			}
		}
	}
	return usage
}
