package serve

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gavel/model"
)

// batch is the requests of one HTTP call: one, or one for each of its states.
type batch struct {
	requests []*model.Request
	// size, unless 0, is the most states that are computed together.
	size int
	// hasStates says that the call had states, in place of state.
	hasStates bool
}

func parseSingle(body []byte, _ Limits) (batch, error) {
	request, err := model.ParseRequest(body)
	return batch{requests: []*model.Request{request}}, err
}

// parseBatch reads upstream's batch: a request with states in place of state.
func parseBatch(body []byte, limits Limits) (batch, error) {
	root, err := model.ParseValue(body)
	if err != nil {
		return batch{}, err
	}
	if root.Kind != model.Object {
		return batch{}, &model.RequestError{Fault: model.FaultValue, Reason: "the request must be an object with states and questions"}
	}
	b, states, shared := batch{hasStates: true}, []model.Value(nil), object{{Key: "state", Value: model.Text("")}}
	for _, field := range root.Fields {
		refuse := func(fault model.Fault, reason string) (batch, error) {
			return batch{}, &model.RequestError{Fault: fault, Path: []string{field.Key}, Reason: reason}
		}
		switch v := field.Value; {
		case field.Key == "states":
			if v.Kind != model.Array {
				return refuse(model.FaultValue, "must be an array of states")
			}
			if states = v.Items; len(states) == 0 {
				return refuse(model.FaultEmpty, "there is no state; send at least one")
			}
		case v.Kind == model.Null:
		case field.Key == "state":
			return refuse(model.FaultValue, "a batch would not read this field; move it into states")
		case field.Key == "batch_size":
			if b.size, err = strconv.Atoi(v.Text); err != nil || v.Kind != model.Number || b.size < 1 {
				return refuse(model.FaultValue, "must be a whole number of states, from 1")
			}
		case field.Key == "sort_by_length": // Every device sorts the rows of a pass by length.
			if v.Kind != model.Bool {
				return refuse(model.FaultValue, "must be true or false")
			}
		default:
			shared = append(shared, field)
		}
	}
	if states == nil {
		return batch{}, &model.RequestError{Fault: model.FaultMissing, Path: []string{"states"}, Reason: "this field is required; send an array of states"}
	}

	if body, err = shared.value().MarshalJSON(); err != nil {
		return batch{}, err
	}
	template, err := model.ParseRequest(body)
	if err != nil {
		return batch{}, err
	}
	if err := limits.checkQuestions(len(states) * len(template.Questions)); err != nil {
		return batch{}, err
	}
	for _, state := range states {
		request := *template
		request.State = state
		b.requests = append(b.requests, &request)
	}
	return b, nil
}

// locate says which state an error is about.
func (b batch) locate(err error, state int) error {
	if !b.hasStates {
		return err
	}
	if tooLong, ok := errors.AsType[*model.TooLongError](err); ok {
		located := *tooLong
		located.What = fmt.Sprintf("states.%d: %s", state, tooLong.What)
		return &located
	}
	if malformed, ok := errors.AsType[*model.RequestError](err); ok && len(malformed.Path) > 0 && malformed.Path[0] == "state" {
		located := *malformed
		located.Path = slices.Concat([]string{"states", strconv.Itoa(state)}, malformed.Path[1:])
		return &located
	}
	return err
}

// encode writes the replies in the form that the call asked for.
func (b batch) encode(replies []Reply) ([]byte, error) {
	if !b.hasStates {
		return replies[0].MarshalJSON()
	}
	results, tokens := model.Value{Kind: model.Array}, 0
	for _, reply := range replies {
		results.Items = append(results.Items, reply.value())
		tokens += reply.Usage.InputTokens
	}
	var usage, o object
	usage.add("input_tokens", integer(tokens))
	usage.add("output_tokens", integer(0))
	o.add("results", results)
	o.add("total_usage", usage.value())
	if !replies[0].strict {
		o.add("x_timing", replies[0].Timing.value())
	}
	return o.value().MarshalJSON()
}
