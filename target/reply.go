package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/family/alias"
	"gavel/model/tree"
	"gavel/serve"
	"gavel/target/endpoint"
)

// Info describes a local model. Of a URL it has only the name.
func (c *Client) Info() model.Info {
	if c.loaded == nil {
		return model.Info{Name: c.name}
	}
	return c.loaded.Info()
}

// Reply answers a whole request, which was parsed from body, and returns the reply
// of /v1/systemone beside its JSON. Unlike Decide it drops no field: one that the
// target cannot honour, or the name of another model, is an error.
func (c *Client) Reply(
	ctx context.Context, request *model.Request, body model.Value,
) (serve.Reply, model.Value, error) {
	if c.server != nil {
		reply, err := c.server.Decide(ctx, request)
		if err != nil {
			return reply, model.Value{}, err
		}
		return reply, reply.Value(), nil
	}
	if err := c.checkFields(request); err != nil {
		return serve.Reply{}, model.Value{}, err
	}
	questions := dataset.QuestionsOf(request)
	start := time.Now()
	x := c.Send(ctx, c.Encode(body, questions), questions)
	switch {
	case ctx.Err() != nil:
		return serve.Reply{}, model.Value{}, ctx.Err()
	case x.Outcome != endpoint.Valid:
		return serve.Reply{}, model.Value{}, errors.New(x.Message)
	}
	reply := serve.Reply{
		Model: x.Model, Result: *resultOf(x, request.Questions), MinConfidence: request.MinConfidence,
		Timing: serve.Timing{Total: x.Ended.Sub(start)},
	}
	reply.AnsweredBy, reply.FallbackErrors = map[string]string{}, map[string]string{}
	for i, note := range x.Notes {
		if note.AnsweredBy != "" {
			reply.AnsweredBy[questions[i].ID] = note.AnsweredBy
		}
		if note.FallbackError != "" {
			reply.FallbackErrors[questions[i].ID] = note.FallbackError
		}
	}
	if c.speaksJev() {
		return reply, x.Body, nil
	}
	// The rest of gavel's usage and timing would be made up.
	usage := tree.Of("input_tokens", count(x.InputTokens), "output_tokens", count(x.OutputTokens))
	return reply, tree.With(tree.Without(reply.Value(), "x_timing"), "usage", usage), nil
}

func (c *Client) speaksJev() bool { return !c.OpenAI && !endpoint.IsChat(c.URL) }

// checkFields refuses what a URL would ignore.
func (c *Client) checkFields(request *model.Request) error {
	if !alias.MeansDefault(request.Model) && request.Model != c.Model {
		return fmt.Errorf("model: this target is %s, not %.80q; leave the field out", c.Model, request.Model)
	}
	if field := jevOnlyField(request); field != "" && !c.speaksJev() {
		return fmt.Errorf("%s: this target's API has no such field; remove it", field)
	}
	return nil
}

// jevOnlyField names a field of the request that only Jev's protocol carries.
func jevOnlyField(r *model.Request) string {
	switch {
	case r.Overflow != "":
		return "overflow"
	case r.Orders > 1:
		return "orders"
	case r.Temperature != 0:
		return "temperature"
	case r.MaxLen > 0:
		return "max_len"
	case r.HeadMaxLen > 0:
		return "head_max_len"
	case slices.ContainsFunc(r.Questions, func(q model.Question) bool { return q.NoulLabels != nil }):
		return "labels"
	case slices.ContainsFunc(r.Questions, func(q model.Question) bool { return q.OptionOrder != nil }):
		return "option_order"
	}
	return ""
}

func count(n *float64) model.Value {
	if n == nil {
		return model.Value{}
	}
	return tree.Number(strconv.FormatFloat(*n, 'f', -1, 64))
}
