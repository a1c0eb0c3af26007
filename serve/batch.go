package serve

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gavel/model"
	"gavel/model/tree"
)

// readBatch reads upstream's batch: a request with states in place of state.
func readBatch(root model.Value, limits Limits) (call, error) {
	body := node{Value: root}
	if root.Kind != model.Object {
		return call{}, body.refuse("the request must be an object with states and questions")
	}
	shared := tree.Of("state", "")
	for _, field := range root.Fields {
		if err := checkBatchField(field.Key, body.child(field.Key, field.Value)); err != nil {
			return call{}, err
		}
		isOwn := slices.Contains([]string{"states", "batch_size", "sort_by_length"}, field.Key)
		if !isOwn && field.Value.Kind != model.Null {
			shared.Fields = append(shared.Fields, field)
		}
	}
	states := body.at("states")
	if err := states.expect("an array of states", model.Array); err != nil {
		return call{}, err
	}
	template, err := model.ReadRequest(shared)
	if err != nil {
		return call{}, err
	}
	if err := limits.checkQuestions(len(states.Items) * len(template.Questions)); err != nil {
		return call{}, err
	}
	asked := call{locate: locateState, encode: encodeBatch}
	asked.together, _ = strconv.Atoi(body.at("batch_size").Text)
	for _, state := range states.Items {
		request := *template
		request.State = state
		asked.requests = append(asked.requests, &request)
	}
	return asked, nil
}

func checkBatchField(key string, field node) error {
	size, err := strconv.Atoi(field.Text)
	switch {
	case key == "states" && field.Kind != model.Array:
		return field.refuse("must be an array of states")
	case key == "states" && len(field.Items) == 0:
		return field.fault(model.FaultEmpty, "there is no state; send at least one")
	case field.Kind == model.Null:
	case key == "state":
		return field.refuse("a batch would not read this field; move it into states")
	case key == "batch_size" && (err != nil || field.Kind != model.Number || size < 1):
		return field.refuse("must be a whole number of states, from 1")
	case key == "sort_by_length" && field.Kind != model.Bool: // Every device sorts the rows of a pass by length.
		return field.refuse("must be true or false")
	}
	return nil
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

func encodeBatch(replies []Reply) model.Value {
	var results []model.Value
	tokens := 0
	for _, reply := range replies {
		results = append(results, reply.Value())
		tokens += reply.Usage.InputTokens
	}
	batch := tree.Of("results", results, "total_usage", tree.Of("input_tokens", tokens, "output_tokens", 0))
	if !replies[0].strict {
		tree.Add(&batch, "x_timing", replies[0].Timing.value())
	}
	return batch
}
