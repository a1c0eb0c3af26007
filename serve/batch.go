package serve

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gavel/model"
)

// readBatch reads upstream's batch: a request with states in place of state.
func readBatch(root model.Value, limits Limits) (call, error) {
	if root.Kind != model.Object {
		const reason = "the request must be an object with states and questions"
		return call{}, &model.RequestError{Fault: model.FaultValue, Reason: reason}
	}
	b := batchBody{shared: object{{Key: "state", Value: model.Text("")}}}
	for _, field := range root.Fields {
		if err := b.read(field); err != nil {
			return call{}, err
		}
	}
	if b.states == nil {
		return call{}, badBatchField("states", model.FaultMissing, "this field is required; send an array of states")
	}
	template, err := model.ReadRequest(b.shared.value())
	if err != nil {
		return call{}, err
	}
	if err := limits.checkQuestions(len(b.states) * len(template.Questions)); err != nil {
		return call{}, err
	}
	asked := call{together: b.size, locate: locateState, encode: encodeBatch}
	for _, state := range b.states {
		request := *template
		request.State = state
		asked.requests = append(asked.requests, &request)
	}
	return asked, nil
}

// batchBody is a batch's own fields, and those that its requests share.
type batchBody struct {
	states []model.Value
	size   int
	shared object
}

func (b *batchBody) read(field model.Field) error {
	key, v := field.Key, field.Value
	switch {
	case key == "states":
		if v.Kind != model.Array {
			return badBatchField(key, model.FaultValue, "must be an array of states")
		}
		if len(v.Items) == 0 {
			return badBatchField(key, model.FaultEmpty, "there is no state; send at least one")
		}
		b.states = v.Items
	case v.Kind == model.Null:
	case key == "state":
		return badBatchField(key, model.FaultValue, "a batch would not read this field; move it into states")
	case key == "batch_size":
		size, err := strconv.Atoi(v.Text)
		if err != nil || v.Kind != model.Number || size < 1 {
			return badBatchField(key, model.FaultValue, "must be a whole number of states, from 1")
		}
		b.size = size
	case key == "sort_by_length": // Every device sorts the rows of a pass by length.
		if v.Kind != model.Bool {
			return badBatchField(key, model.FaultValue, "must be true or false")
		}
	default:
		b.shared = append(b.shared, field)
	}
	return nil
}

func badBatchField(key string, fault model.Fault, reason string) error {
	return &model.RequestError{Fault: fault, Path: []string{key}, Reason: reason}
}

// locateState says which state an error is about.
func locateState(err error, state int) error {
	if tooLong, ok := errors.AsType[*model.TooLongError](err); ok {
		located := *tooLong
		located.What = fmt.Sprintf("states.%d: %s", state, tooLong.What)
		return &located
	}
	malformed, ok := errors.AsType[*model.RequestError](err)
	if ok && len(malformed.Path) > 0 && malformed.Path[0] == "state" {
		located := *malformed
		located.Path = slices.Concat([]string{"states", strconv.Itoa(state)}, malformed.Path[1:])
		return &located
	}
	return err
}

func encodeBatch(replies []Reply) ([]byte, error) {
	results := model.Value{Kind: model.Array}
	tokens := 0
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
