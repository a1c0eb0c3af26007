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
	limits := c.tools.limits
	switch {
	case c.Turns+1 >= limits.Turns:
		c.Limit = "turns"
	case c.tokens >= float64(limits.Tokens):
		c.Limit = "tokens"
	default:
		return
	}
	// Some templates refuse two messages of one role in a row, or a user's after a tool's.
	last := &c.messages[len(c.messages)-1]
	*last = tree.With(*last, "content", tree.At(*last, "content").Text+"\n\n"+lastTurn)
}

// ask takes a turn. Without a message, c.total says why.
func (c *conversation) ask(ctx context.Context) (message model.Value, text string, ok bool) {
	request := tree.Of("messages", c.messages, "tools", toolSchemas)
	if c.Limit != "" {
		tree.Add(&request, "tool_choice", "none")
	}
	x, size := c.tools.send(ctx, *c.chat, request)
	c.tokens += *cmp.Or(x.InputTokens, new(float64(size)/bytesInAToken)) + *cmp.Or(x.OutputTokens, new(0.0))
	c.count(x)
	if x.Outcome != endpoint.Valid {
		return message, "", false
	}
	text, err := endpoint.ChatText(x.Body)
	message = tree.At(x.Body, "choices", 0, "message")
	if message.Kind != model.Object {
		err = errors.New("the reply has no message")
	}
	if err != nil {
		c.fail(err.Error())
	}
	return tree.With(message, "role", "assistant"), text, err == nil
}

// count adds a turn. A sum is unknown if an answered turn left its part out.
// A failed turn costs what it says, if anything.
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
	openAI := tree.At(usage, "prompt_tokens_details", "cached_tokens")
	deepSeek := tree.At(usage, "prompt_cache_hit_tokens")
	cached, err := strconv.ParseFloat(cmp.Or(openAI.Text, deepSeek.Text), 64)
	if err == nil && x.InputTokens != nil && cached > 0 {
		c.CachedTokens += min(cached, *x.InputTokens)
	}
	before := c.total
	c.total = x
	c.total.InputTokens = add(before.InputTokens, x.InputTokens)
	c.total.OutputTokens = add(before.OutputTokens, x.OutputTokens)
	c.total.Charge = add(before.Charge, x.Charge)
	c.total.ServerMS = add(before.ServerMS, x.ServerMS)
	c.total.InferenceMS = nil
	c.total.Retries += before.Retries
	c.total.Model = cmp.Or(x.Model, before.Model)
	c.Turns++
	if x.Outcome == endpoint.Valid {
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
		entry.Turn = c.Turns
		entry.AsText = call.id == ""
		c.Calls = append(c.Calls, entry)
		if entry.AsText {
			results = append(results, fmt.Sprintf("Result of %s:\n%s", call.tool, result))
		} else {
			c.messages = append(c.messages, tree.Of("role", "tool", "content", result, "tool_call_id", call.id))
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
		c.SQL = sql.Text
	}
	selected := tree.At(answer, "selected_database")
	db, found := c.tools.find(selected.Text)
	switch {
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
