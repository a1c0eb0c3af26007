package agent

import (
	"context"
	"net/http"
	"strings"

	"gavel/model"
	"gavel/model/tree"
	"gavel/target/endpoint"
)

// The limit on a reply's tokens has two names. OpenAI's reasoning models refuse the older, and many servers
// ignore the newer, so the older is sent until a model refuses it.
const (
	olderLimit = "max_tokens"
	newerLimit = "max_completion_tokens"
)

// defaultReplyTokens is the limit unless a target's extra has one.
var defaultReplyTokens = tree.From(4096)

// send asks for a turn, with the limit under one name. It also returns the bytes that it sent.
func (a *Agent) send(ctx context.Context, chat endpoint.Endpoint, request model.Value) (endpoint.Exchange, int) {
	name, limit := replyLimit(chat.Extra)
	chat.Extra = tree.Without(tree.Without(chat.Extra, olderLimit), newerLimit)
	sendAs := func(name string) (endpoint.Exchange, int) {
		limited := request
		if limit.Kind != model.Null {
			limited = tree.With(request, name, limit)
		}
		body := chat.Complete(limited)
		return chat.Send(ctx, body, nil), len(body)
	}
	asked := [2]string{chat.URL.String(), chat.Model}
	if _, refused := a.refusesOlderLimit.Load(asked); refused || name == newerLimit {
		return sendAs(newerLimit)
	}
	x, size := sendAs(olderLimit)
	if !refusesOlderLimit(x) {
		return x, size
	}
	a.refusesOlderLimit.Store(asked, true)
	return sendAs(newerLimit)
}

// replyLimit returns the limit that a target's extra asks for, which is null for none.
func replyLimit(extra model.Value) (name string, limit model.Value) {
	if limit := tree.At(extra, newerLimit); limit.Kind != model.Null {
		return newerLimit, limit
	}
	limit = defaultReplyTokens
	for _, field := range extra.Fields {
		if field.Key == olderLimit {
			return olderLimit, field.Value
		}
		if field.Key == newerLimit {
			limit = field.Value
		}
	}
	return olderLimit, limit
}

// refusesOlderLimit tells a refusal of the field from one of its value, which the other name would not mend.
func refusesOlderLimit(x endpoint.Exchange) bool {
	if x.Status != http.StatusBadRequest && x.Status != http.StatusUnprocessableEntity {
		return false
	}
	said := strings.ToLower(x.Message + string(tree.JSON(x.Body)))
	unsupported := strings.Contains(said, "unsupported") || strings.Contains(said, "not supported")
	saysWhatToUse := strings.Contains(said, newerLimit) && strings.Contains(said, "instead")
	return strings.Contains(said, olderLimit) && unsupported || saysWhatToUse
}
