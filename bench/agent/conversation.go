package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"gavel/bench/internal/record"
	"gavel/model"
	"gavel/model/tree"
	"gavel/target/endpoint"
)

// bytesInAToken keeps the limit on tokens in force at a server that counts none.
const bytesInAToken = 4

// conversation is one question's turns.
type conversation struct {
	record.Episode
	tools    toolbox
	chat     *endpoint.Endpoint
	messages []model.Value
	total    endpoint.Exchange
	// answered counts the turns that got a reply.
	answered int
	// tokens are those spent so far, for the limit.
	tokens float64
}

func (a *Agent) newConversation(chat *endpoint.Endpoint, q Question, offered []Database) *conversation {
	return &conversation{tools: toolbox{a, offered}, chat: chat, messages: []model.Value{
		newMessage("system", instructions(offered, a.limits.Turns)), newMessage("user", q.prompt()),
	}}
}

// warnOfLimit makes the next turn the last, if it has to be.
func (c *conversation) warnOfLimit() {
	switch limits := c.tools.limits; {
	case c.Turns+1 >= limits.Turns:
		c.Limit = "turns"
	case c.tokens >= float64(limits.Tokens):
		c.Limit = "tokens"
	default:
		return
	}
	// Some templates refuse two messages of one role in a row, or a user's after a tool's.
	last := &c.messages[len(c.messages)-1]
	*last = tree.With(*last, "content", model.Text(tree.At(*last, "content").Text+"\n\n"+lastTurn))
}

// ask takes a turn. Without a message, c.total says why.
func (c *conversation) ask(ctx context.Context) (message model.Value, text string, ok bool) {
	request := tree.With(tree.Of("messages", model.Value{Kind: model.Array, Items: c.messages}), "tools", toolSchemas)
	request = tree.With(request, "max_tokens", model.Value{Kind: model.Number, Text: strconv.Itoa(replyTokens)})
	if c.Limit != "" {
		request = tree.With(request, "tool_choice", model.Text("none"))
	}
	body := c.chat.Complete(request)
	x := c.chat.Send(ctx, body, nil)
	c.tokens += *cmp.Or(x.InputTokens, new(float64(len(body))/bytesInAToken)) + *cmp.Or(x.OutputTokens, new(0.0))
	if c.count(x); x.Outcome != endpoint.Valid {
		return message, "", false
	}
	text, err := endpoint.ChatText(x.Body)
	if message = tree.At(x.Body, "choices", 0, "message"); message.Kind != model.Object {
		err = errors.New("the reply has no message")
	}
	if err != nil {
		c.fail(err.Error())
	}
	return tree.With(message, "role", model.Text("assistant")), text, err == nil
}

// count adds a turn. A sum is unknown if an answered turn left its part out; a failed turn costs what it says, if anything.
func (c *conversation) count(x endpoint.Exchange) {
	add := func(sum, part *float64) *float64 {
		switch {
		case part == nil && x.Outcome != endpoint.Valid:
			return sum
		case c.answered == 0:
			return part
		case sum == nil || part == nil:
			return nil
		}
		return new(*sum + *part)
	}
	usage := tree.At(x.Body, "usage")
	spelt := cmp.Or(tree.At(usage, "prompt_tokens_details", "cached_tokens").Text, tree.At(usage, "prompt_cache_hit_tokens").Text)
	if cached, err := strconv.ParseFloat(spelt, 64); err == nil && x.InputTokens != nil && cached > 0 {
		c.CachedTokens += min(cached, *x.InputTokens)
	}
	before := c.total
	c.total = x
	c.total.InputTokens, c.total.OutputTokens = add(before.InputTokens, x.InputTokens), add(before.OutputTokens, x.OutputTokens)
	c.total.Charge, c.total.ServerMS = add(before.Charge, x.Charge), add(before.ServerMS, x.ServerMS)
	c.total.Retries, c.total.Model, c.total.InferenceMS = before.Retries+x.Retries, cmp.Or(x.Model, before.Model), nil
	if c.Turns++; x.Outcome == endpoint.Valid {
		c.answered++
	}
}

func (c *conversation) useTools(ctx context.Context, message model.Value, calls []call) error {
	c.messages = append(c.messages, message)
	var results []string
	for i, call := range calls {
		if i >= callsInATurn {
			call.fault = fmt.Sprintf("a turn may have %d calls, so this one was not run", callsInATurn)
		}
		result, entry, err := c.tools.use(ctx, call)
		if err != nil {
			return err
		}
		entry.Turn, entry.AsText = c.Turns, call.id == ""
		if c.Calls = append(c.Calls, entry); entry.AsText {
			results = append(results, fmt.Sprintf("Result of %s:\n%s", call.tool, result))
		} else {
			c.messages = append(c.messages, tree.With(newMessage("tool", result), "tool_call_id", model.Text(call.id)))
		}
	}
	// A server that did not see a call would refuse a tool's reply to it.
	if results != nil {
		c.messages = append(c.messages, newMessage("user", strings.Join(results, "\n\n")))
	}
	return nil
}

// conclude never infers a database from the query, the calls or the words around the answer.
func (c *conversation) conclude(answer model.Value) {
	if sql := tree.At(answer, "sql"); sql.Kind == model.String {
		c.SQL = c.chat.Redact(sql.Text)
	}
	selected := tree.At(answer, "selected_database")
	switch db, found := c.tools.find(selected.Text); {
	case found:
		c.total.Answers = []string{db.Alias}
	case selected.Kind != model.Null:
		c.fail("selected_database is not one of the aliases offered")
	case c.Limit != "":
		c.fail("there is no selected_database at the limit of " + c.Limit)
	default:
		c.fail("the last message has no JSON object with selected_database")
	}
}

func (c *conversation) fail(why string) {
	c.total.Outcome, c.total.Error, c.total.Message = endpoint.BadFormat, why, why
}
