package serve

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gavel/model"
)

// systemOneBatch reads upstream's batch: a request with states in place of state.
func systemOneBatch(body []byte, limits Limits) (call, error) {
	root, err := model.ParseValue(body)
	if err != nil {
		return call{}, err
	}
	if root.Kind != model.Object {
		return call{}, &model.RequestError{Fault: model.FaultValue, Reason: "the request must be an object with states and questions"}
	}
	b, states, shared := call{locate: locateState, encode: encodeBatch}, []model.Value(nil), object{{Key: "state", Value: model.Text("")}}
	for _, field := range root.Fields {
		refuse := func(fault model.Fault, reason string) (call, error) {
			return call{}, &model.RequestError{Fault: fault, Path: []string{field.Key}, Reason: reason}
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
			if b.together, err = strconv.Atoi(v.Text); err != nil || v.Kind != model.Number || b.together < 1 {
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
		return call{}, &model.RequestError{Fault: model.FaultMissing, Path: []string{"states"}, Reason: "this field is required; send an array of states"}
	}

	if body, err = shared.value().MarshalJSON(); err != nil {
		return call{}, err
	}
	template, err := model.ParseRequest(body)
	if err != nil {
		return call{}, err
	}
	if err := limits.checkQuestions(len(states) * len(template.Questions)); err != nil {
		return call{}, err
	}
	for _, state := range states {
		request := *template
		request.State = state
		b.requests = append(b.requests, &request)
	}
	return b, nil
}

// locateState says which state an error is about.
func locateState(err error, state int) error {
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

func encodeBatch(replies []Reply) ([]byte, error) {
	results, tokens := model.Value{Kind: model.Array}, 0
	for _, reply := range replies {
		results.Items = append(results.Items, reply.Value())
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
