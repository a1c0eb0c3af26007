package serve

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// readInput makes a state of OpenAI's input. A text, or a user's only message, is the
// state itself. A conversation is an array of its items, less their bookkeeping.
func readInput(input node) (model.Value, error) {
	err := input.expect("a string or an array of messages", model.String, model.Array)
	if err != nil || input.Kind == model.String {
		return input.Value, err
	}
	if len(input.Items) == 0 {
		return model.Value{}, input.refuse("there is no message; send at least one")
	}
	conversation := tree.List()
	for i := range input.Items {
		item, err := readItem(input.item(i))
		if err != nil {
			return item, err
		}
		conversation.Items = append(conversation.Items, item)
	}
	only := conversation.Items[0]
	if len(input.Items) == 1 && tree.At(only, "role").Text == "user" {
		return tree.At(only, "content"), nil
	}
	return conversation, nil
}

// itemFields are what the model reads of each type of item, after its type.
var itemFields = map[string][]string{
	"message":                 {"content"},
	"function_call":           {"call_id", "name", "arguments"},
	"custom_tool_call":        {"call_id", "name", "input"},
	"function_call_output":    {"call_id", "output"},
	"custom_tool_call_output": {"call_id", "output"},
}

func readItem(n node) (_ model.Value, err error) {
	kind := "message"
	if n.at("type").Kind != model.Null {
		kind, err = n.word("type",
			"message", "function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output")
		if err != nil {
			return n.Value, err
		}
	}
	item := tree.Of("type", kind)
	namespace := n.at("namespace")
	if kind == "message" {
		role, err := n.word("role", "user", "developer", "system", "assistant")
		if err != nil {
			return n.Value, err
		}
		item = tree.Of("role", role)
	} else if namespace.Kind == model.String {
		tree.Add(&item, "namespace", namespace.Value)
	}
	for _, field := range itemFields[kind] {
		content, err := readContent(n.at(field))
		if err != nil {
			return n.Value, err
		}
		tree.Add(&item, field, content)
	}
	return item, nil
}

// readContent joins texts with line ends. One JSON part is its data, and parts among
// which there is JSON are an array.
func readContent(content node) (model.Value, error) {
	err := content.expect("a string or an array of parts", model.String, model.Array)
	if err != nil || content.Kind == model.String {
		return content.Value, err
	}
	parts := make([]model.Value, len(content.Items))
	var texts []string
	for i := range parts {
		part, err := readPart(content.item(i))
		if err != nil {
			return part, err
		}
		parts[i] = part
		if part.Kind == model.String {
			texts = append(texts, part.Text)
		}
	}
	switch len(parts) {
	case len(texts):
		return model.Text(strings.Join(texts, "\n")), nil
	case 1:
		return parts[0], nil
	}
	return tree.List(parts...), nil
}

func readPart(part node) (model.Value, error) {
	kind, err := part.word("type", "input_text", "input_json", "output_text", "refusal")
	switch kind {
	case "input_json":
		return part.at("data").Value, part.at("data").expect("an object or an array", model.Object, model.Array)
	case "refusal":
		return part.at(kind).Value, part.at(kind).expect("a string", model.String)
	case "input_image", "input_file", "input_audio":
		return part.Value, part.fault(model.FaultUsage,
			"gavel reads text only, and no image or other medium; remove this part")
	}
	return part.at("text").Value, cmp.Or(err, part.at("text").expect("a string", model.String))
}

// node is a value of a body, which knows where it lies.
type node struct {
	model.Value
	// The longest path is input, an item, content, a part and its field.
	path  [5]string
	depth int
}

func (n node) child(step string, v model.Value) node {
	n.Value = v
	n.path[n.depth] = step
	n.depth++
	return n
}

func (n node) at(key string) node { return n.child(key, tree.At(n.Value, key)) }
func (n node) item(i int) node    { return n.child(strconv.Itoa(i), n.Items[i]) }

func (n node) fault(fault model.Fault, reason string) error {
	return &model.RequestError{Fault: fault, Path: slices.Clone(n.path[:n.depth]), Reason: reason}
}

func (n node) refuse(reason string) error { return n.fault(model.FaultValue, reason) }

func (n node) expect(want string, kinds ...model.Kind) error {
	switch {
	case slices.Contains(kinds, n.Kind):
		return nil
	case n.Kind == model.Null:
		return n.fault(model.FaultMissing, "this field is required; send "+want)
	}
	return n.refuse("must be " + want)
}

// word returns an object's field, with an error unless that is one of some words.
func (n node) word(key string, words ...string) (string, error) {
	field := n.at(key)
	switch {
	case n.Kind != model.Object:
		return "", n.refuse("must be an object with " + key)
	case field.Kind != model.String || !slices.Contains(words, field.Text):
		return field.Text, field.refuse("must be one of " + strings.Join(words, ", "))
	}
	return field.Text, nil
}

func (n node) optionalText(key string) (model.Value, error) {
	field := n.at(key)
	return field.Value, field.expect("a string", model.String, model.Null)
}

// only refuses an object's other fields, which would change nothing.
func (n node) only(keys ...string) error {
	for _, field := range n.Fields {
		if field.Value.Kind != model.Null && !slices.Contains(keys, field.Key) {
			reason := "this field would not be read; use only " + strings.Join(keys, ", ")
			return n.child(field.Key, field.Value).refuse(reason)
		}
	}
	return nil
}
