package schema

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gavel/model"
	"gavel/model/tree"
)

// The most options of a choice and levels of a score.
const (
	maxValues = 255
	maxLevels = 10
)

var booleans = []model.Value{{Kind: model.Bool, Text: "false"}, {Kind: model.Bool, Text: "true"}}

// property is a question, and the value that each of its options stands for.
type property struct {
	name, instructions string
	kind               model.Type
	values             []model.Value
	// criteria are a choice's or a score's, as a request has them.
	criteria model.Value
}

func (p property) question() model.Value {
	question := tree.With(tree.Of("type", model.Text(string(p.kind))), "instructions", model.Text(p.instructions))
	if p.kind == model.Noul {
		return question
	}
	return tree.With(question, "criteria", p.criteria)
}

func (p property) textBytes() int {
	size := len(p.name) + len(p.instructions)
	for i, option := range p.criteria.Fields {
		size += max(len(option.Key), len(p.values[i].Text)) + len(option.Value.Text)
	}
	return size
}

func readProperty(field model.Field, r *resolver) (p property, err error) {
	k, err := r.resolve(field.Value)
	if err != nil {
		return p, err
	}
	switch _, branches := k.union(); {
	case k.has("const"):
		p, err = choice(field.Key, []model.Value{k["const"]}, nil)
	case k.has("enum"):
		p, err = choice(field.Key, k["enum"].Items, nil)
	case len(branches) > 0:
		p, err = describedChoice(field.Key, branches, r)
	default:
		p, err = byType(field.Key, k)
	}
	p.name, p.instructions = field.Key, cmp.Or(k["description"].Text, p.instructions)
	return p, err
}

func byType(name string, k keywords) (property, error) {
	types := []model.Value{k["type"]}
	if k["type"].Kind == model.Array {
		types = slices.DeleteFunc(slices.Clone(k["type"].Items), func(t model.Value) bool { return t.Text == "null" })
	}
	if len(types) != 1 {
		return property{}, errUnion
	}
	switch types[0].Text {
	case "boolean":
		return noul(name), nil
	case "integer", "number":
		return score(name, k)
	case "string":
		return property{}, errors.New("a decision model writes no text, so a string needs an enum of its values")
	case "array":
		return property{}, errors.New("an array is not supported; use a boolean property for each thing that it may hold")
	case "object":
		return property{}, errors.New("a nested object is not supported; move its properties to the top")
	}
	return property{}, errors.New("it must be an enum, a boolean, or an integer with a minimum and a maximum")
}

var errUnion = errors.New("a union must be of one type and null, or of constants; use an enum")

func noul(name string) property {
	return property{kind: model.Noul, instructions: "Is `" + name + "` true?", values: booleans}
}

// choice takes a description for each value, or none.
func choice(name string, values, descriptions []model.Value) (property, error) {
	if len(values) < 1 || len(values) > maxValues {
		return property{}, fmt.Errorf("its enum must be an array of 1 to %d values", maxValues)
	}
	if descriptions == nil && len(values) == 2 && values[0].Kind == model.Bool && values[1].Kind == model.Bool && values[0].Text != values[1].Text {
		return noul(name), nil
	}
	p := property{kind: model.Choice, instructions: "What is `" + name + "`?", values: values, criteria: model.Value{Kind: model.Object}}
	seen := map[string]bool{}
	for i, value := range values {
		if value.Kind == model.Array || value.Kind == model.Object {
			return p, errors.New("its values must be strings, numbers, booleans or null")
		}
		option := model.Field{Key: labelOf(value)}
		if seen[option.Key] {
			return p, fmt.Errorf("two of its values read as %.80q, so a model cannot tell them apart; drop one", option.Key)
		}
		if descriptions != nil {
			option.Value = descriptions[i]
		}
		seen[option.Key], p.criteria.Fields = true, append(p.criteria.Fields, option)
	}
	return p, nil
}

// labelOf spells a value as upstream does, which is Python's way but for null.
func labelOf(value model.Value) string {
	switch value.Kind {
	case model.String:
		return value.Text
	case model.Bool:
		return map[string]string{"true": "True", "false": "False"}[value.Text]
	}
	return value.PythonJSON()
}

// describedChoice reads a union of constants, which is how a schema describes each value of an enum.
func describedChoice(name string, branches []model.Value, r *resolver) (property, error) {
	if len(branches) > maxValues {
		return property{}, fmt.Errorf("it has more than %d values", maxValues)
	}
	var values, descriptions []model.Value
	for _, branch := range branches {
		k, err := r.resolve(branch)
		if err != nil {
			return property{}, err
		}
		if !k.has("const") {
			return property{}, errUnion
		}
		var description model.Value
		if text := cmp.Or(k["description"].Text, k["title"].Text); text != "" {
			description = model.Text(text)
		}
		values, descriptions = append(values, k["const"]), append(descriptions, description)
	}
	return choice(name, values, descriptions)
}

func score(name string, k keywords) (property, error) {
	if k.has("multipleOf") && k["multipleOf"].Text != "1" {
		return property{}, errors.New("multipleOf is not supported; list the values in an enum")
	}
	low, lowErr := k.bound("minimum", "exclusiveMinimum", 1)
	high, highErr := k.bound("maximum", "exclusiveMaximum", -1)
	if err := cmp.Or(lowErr, highErr); err != nil {
		return property{}, err
	}
	if levels := high - low + 1; levels < 1 || levels > maxLevels {
		return property{}, fmt.Errorf("its range holds %d whole numbers, and a score has 1 to %d levels; change the range, or use an enum", max(levels, 0), maxLevels)
	}
	p := property{kind: model.Score, instructions: fmt.Sprintf("Score `%s` from %d to %d", name, low, high), criteria: model.Value{Kind: model.Array}}
	for level := low; level <= high; level++ {
		text := strconv.Itoa(level)
		p.values = append(p.values, model.Value{Kind: model.Number, Text: text})
		p.criteria.Items = append(p.criteria.Items, model.Text(text))
	}
	return p, nil
}

// bound returns the outermost whole number on one side of a range. inward is 1 or -1.
func (k keywords) bound(inclusive, exclusive string, inward int) (int, error) {
	limit, step := k[inclusive], 0
	switch flag := k[exclusive]; {
	case flag.Kind == model.Number && k.has(inclusive):
		return 0, fmt.Errorf("it has both %s and %s; keep one", inclusive, exclusive)
	case flag.Kind == model.Number:
		limit, step = flag, inward
	case flag.Text == "true": // Draft 4's form.
		step = inward
	}
	n, err := strconv.ParseFloat(limit.Text, 64)
	if limit.Kind != model.Number || err != nil || n != math.Trunc(n) || math.Abs(n) >= 1<<53 {
		return 0, errors.New("a number needs a whole minimum and maximum, which become the levels of a score")
	}
	return int(n) + step, nil
}
