package record

import (
	"cmp"
	"slices"

	"gavel/dataset"
	"gavel/target/cost"
	"gavel/target/endpoint"
)

// mostModels bounds the names that are kept of a log.
const mostModels = 20

// Bill is what an API took for a reply: its own figure, or else the ListPrice. It is unknown
// if the server sent a question on, since a reply's usage leaves the fallback's out.
func Bill(r endpoint.Reply, price cost.Price) (dollars float64, isKnown bool) {
	switch {
	case r.SentOn > 0:
		return 0, false
	case r.Charge != nil:
		return *r.Charge, true
	}
	return ListPrice(r, price)
}

// ListPrice is that of a reply's tokens, with none of them cached.
func ListPrice(r endpoint.Reply, price cost.Price) (dollars float64, isKnown bool) {
	if !price.IsAPI() || r.InputTokens == nil || r.OutputTokens == nil && price.Output > 0 {
		return 0, false
	}
	return price.Tokens(*r.InputTokens, *cmp.Or(r.OutputTokens, new(0.0))), true
}

// Usage is what logged calls say that they took. Nil is unknown.
type Usage struct {
	InputTokens  *float64 `json:"input_tokens,omitempty"`
	OutputTokens *float64 `json:"output_tokens,omitempty"`
	Charge       *float64 `json:"charge,omitempty"`
}

// UsageOf returns that of a logged reply.
func UsageOf(reply dataset.Reply) (u Usage) {
	logged := reply.Usage
	if logged.HasTokens {
		u.InputTokens, u.OutputTokens = &logged.InputTokens, &logged.OutputTokens
	}
	if logged.HasCost {
		u.Charge = &logged.Cost
	}
	return u
}

// Reply returns a valid reply with this usage, which [Bill] can price.
func (u Usage) Reply() endpoint.Reply {
	return endpoint.Reply{
		Outcome: endpoint.Valid, InputTokens: u.InputTokens, OutputTokens: u.OutputTokens, Charge: u.Charge,
	}
}

// Add counts an answered call. A sum is unknown if some of the calls with a usage lack its part.
func (l *CallLog) Add(reply dataset.Reply) {
	l.Calls++
	if reply.Model != "" && len(l.Models) < mostModels && !slices.Contains(l.Models, reply.Model) {
		l.Models = append(l.Models, reply.Model)
	}
	usage := UsageOf(reply)
	if usage == (Usage{}) {
		return
	}
	add := func(sum, part *float64) *float64 {
		switch {
		case l.Metered == 0:
			return part
		case sum == nil || part == nil:
			return nil
		}
		return new(*sum + *part)
	}
	l.Usage.InputTokens = add(l.Usage.InputTokens, usage.InputTokens)
	l.Usage.OutputTokens = add(l.Usage.OutputTokens, usage.OutputTokens)
	l.Usage.Charge = add(l.Usage.Charge, usage.Charge)
	l.Metered++
}

// AddLeftOut counts the lines of a log that gave no call.
func (l *CallLog) AddLeftOut(read *dataset.Log) {
	l.Failed += read.Failed
	l.Unread += read.Cut + read.Refused + read.Unasked + read.Other
}
