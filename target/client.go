package target

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"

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
func (t Target) Open(ctx context.Context) (_ *Client, err error) {
	c := &Client{name: t.Title()}
	if c.Endpoint, err = t.Endpoint(); err != nil {
		return nil, err
	}
	if t.local == nil {
		c.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: idleConnections, ForceAttemptHTTP2: true}
		return c, nil
	}
	spec := t.Source
	if t.local.name != "" {
		spec = t.local.name + "=" + spec
	}
	if c.loaded, err = loadingWith(t.Flags).Open(ctx, spec, t.local.stderr); err != nil {
		return nil, err
	}
	adapted := c.loaded
	if t.Adapt != nil {
		adapted, err = t.Adapt(c.loaded)
	}
	if err == nil {
		// Whoever asks bounds the requests in flight, so none need be refused.
		t.Serving.Limits.QueueTokens = math.MaxInt32
		c.server, err = serve.New(t.Serving, adapted)
	}
	if err != nil {
		return nil, errors.Join(err, c.loaded.Close())
	}
	c.Transport = inProcess{c.server.Handler()}
	c.URL, err = endpoint.Resolve("http://localhost")
	return c, err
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
// does, has 1 for the option named.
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
	questions := dataset.QuestionsOf(request)
	x := c.Send(ctx, c.Body(tree.Of("questions", inJevShape(request.Questions)), questions, tree.JSON(request.State)), questions)
	switch {
	case x.Outcome == endpoint.Valid:
		return resultOf(x.Reply, request.Questions), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, errors.New(x.Error)
}

func inJevShape(questions []model.Question) (all model.Value) {
	for _, q := range questions {
		question := tree.With(tree.Of("type", model.Text(string(q.Type))), "instructions", q.Instructions)
		if q.Instructions.Kind == model.Null {
			question = tree.With(question, "instructions", model.Text(""))
		}
		var criteria model.Value
		for _, option := range q.Options {
			switch {
			case q.Type == model.Score:
				criteria.Kind, criteria.Items = model.Array, append(criteria.Items, option.Description)
			case q.Type == model.Choice || option.Description.Kind != model.Null:
				criteria.Kind, criteria.Fields = model.Object, append(criteria.Fields, model.Field{Key: option.Label, Value: option.Description})
			}
		}
		if criteria.Kind != model.Null {
			question = tree.With(question, "criteria", criteria)
		}
		all.Kind, all.Fields = model.Object, append(all.Fields, model.Field{Key: q.ID, Value: question})
	}
	return all
}

func resultOf(reply endpoint.Reply, questions []model.Question) *model.Result {
	result, distributions := &model.Result{}, reply.Distributions()
	if reply.InputTokens != nil {
		result.Usage.InputTokens = int(*reply.InputTokens)
	}
	for i, q := range questions {
		p := make([]float64, len(q.Options))
		if i < len(distributions) {
			copy(p, distributions[i])
		}
		named := slices.IndexFunc(q.Options, func(option model.Option) bool { return option.Label == reply.Answers[i] })
		if floats.Sum(p) == 0 {
			p[named] = 1
		}
		// Jev rounds to two decimals, after which they may not sum to 1, and its choice may tie with an earlier option.
		floats.Scale(1/floats.Sum(p), p)
		if top := floats.MaxIdx(p); top != named && p[top] == p[named] {
			p[named] = math.Nextafter(p[named], 1)
		}
		result.Answers = append(result.Answers, model.Answer{ID: q.ID, Type: q.Type, Options: q.Options, Probabilities: p})
	}
	return result
}
