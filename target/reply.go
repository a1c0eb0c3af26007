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
func (c *Client) Reply(ctx context.Context, request *model.Request, body model.Value) (serve.Reply, model.Value, error) {
	if c.server != nil {
		reply, err := c.server.Decide(ctx, request)
		if err != nil {
			return reply, model.Value{}, err
		}
		return reply, jsonOf(reply), nil
	}
	if !alias.MeansDefault(request.Model) && request.Model != c.Model {
		return serve.Reply{}, model.Value{}, fmt.Errorf("model: this target is %s, not %.80q; leave the field out", c.Model, request.Model)
	}
	speaksJev := !c.OpenAI && !endpoint.IsChat(c.URL)
	if field := onlyJevs(request); field != "" && !speaksJev {
		return serve.Reply{}, model.Value{}, fmt.Errorf("%s: this target's API has no such field; remove it", field)
	}
	start, questions := time.Now(), dataset.QuestionsOf(request)
	x := c.Send(ctx, c.Body(body, questions, tree.JSON(request.State)), questions)
	switch {
	case ctx.Err() != nil:
		return serve.Reply{}, model.Value{}, ctx.Err()
	case x.Outcome != endpoint.Valid:
		return serve.Reply{}, model.Value{}, errors.New(x.Message)
	}
	reply := serve.Reply{
		Model: x.Model, Result: *resultOf(x.Reply, request.Questions), MinConfidence: request.MinConfidence,
		Timing: serve.Timing{Total: x.Ended.Sub(start)},
	}
	readOverflow(x, &reply.Result)
	if speaksJev {
		return reply, x.Body, nil
	}
	// The rest of gavel's usage and timing would be made up.
	usage := tree.With(tree.Of("input_tokens", count(x.InputTokens)), "output_tokens", count(x.OutputTokens))
	return reply, tree.With(tree.Without(jsonOf(reply), "x_timing"), "usage", usage), nil
}

// onlyJevs names a field of the request that only Jev's protocol carries.
func onlyJevs(r *model.Request) string {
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

// readOverflow notes what a server says that it did to long input. One that only
// says that it cut may have cut any question.
func readOverflow(x endpoint.Exchange, result *model.Result) {
	ids := func(action string) (all []string) {
		for _, id := range tree.At(x.Body, "usage", action+"_questions").Items {
			all = append(all, id.Text)
		}
		return all
	}
	u := &result.Usage
	u.Truncated, u.Widened, u.Windowed, u.Narrowed = ids("truncated"), ids("widened"), ids("windowed"), ids("narrowed")
	if x.Cut != nil && *x.Cut && u.Truncated == nil {
		for _, a := range result.Answers {
			u.Truncated = append(u.Truncated, a.ID)
		}
	}
}

func jsonOf(reply serve.Reply) model.Value {
	text, _ := reply.MarshalJSON() // It holds only the text of a valid request, and finite numbers.
	v, _ := model.ParseValue(text)
	return v
}

func count(n *float64) model.Value {
	if n == nil {
		return model.Value{}
	}
	return model.Value{Kind: model.Number, Text: strconv.FormatFloat(*n, 'f', -1, 64)}
}
