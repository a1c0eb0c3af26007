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

var booleans = []model.Value{tree.From(false), tree.From(true)}

// property is a question, and the value that each of its options stands for.
type property struct {
	name, instructions string
	kind               model.Type
	values             []model.Value
	// criteria are a choice's or a score's, as a request has them.
	criteria model.Value
}

func (p property) question() model.Value {
	question := tree.Of("type", string(p.kind), "instructions", p.instructions)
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

// option is a value that a property may take, and what the schema says of it.
type option struct{ value, description model.Value }

var errUnion = errors.New("a union must be of one type and null, or of constants; use an enum")

// propertyReader makes the question of one property.
type propertyReader struct {
	*resolver
	name   string
	schema model.Value
}

func readProperty(field model.Field, r *resolver) (property, error) {
	s, err := r.resolve(field.Value, 0)
	if err != nil {
		return property{}, err
	}
	p, err := propertyReader{r, field.Key, field.Value}.read(s)
	p.name = field.Key
	p.instructions = cmp.Or(s.keywords["description"].Text, p.instructions)
	return p, err
}

func (r propertyReader) read(s resolved) (property, error) {
	types := []model.Value{s.keywords["type"]}
	if types[0].Kind == model.Array {
		types = slices.DeleteFunc(slices.Clone(types[0].Items), func(t model.Value) bool { return t.Text == "null" })
	}
	switch {
	case s.has("const") || s.has("enum") || len(s.branches) > 0:
		options, err := listedOptions(s)
		if err != nil {
			return property{}, err
		}
		return r.choice(options)
	case len(types) != 1:
		return property{}, errUnion
	}
	switch types[0].Text {
	case "boolean":
		return r.choice([]option{{value: booleans[0]}, {value: booleans[1]}})
	case "integer", "number":
		return r.score(s)
	case "string":
		return property{}, errors.New("a decision model writes no text, so a string needs an enum of its values")
	case "array":
		return property{}, errors.New("an array is not supported; use a boolean property for each item it may hold")
	case "object":
		return property{}, errors.New("a nested object is not supported; move its properties to the top")
	}
	return property{}, errors.New("it must be an enum, a boolean, or an integer with a minimum and a maximum")
}

// listedOptions reads a constant, an enum or a union of them. A union of constants
// is how a schema describes each value of an enum.
func listedOptions(s resolved) (options []option, _ error) {
	switch {
	case s.has("const"):
		return []option{{value: s.keywords["const"]}}, nil
	case s.has("enum"):
		for _, value := range s.keywords["enum"].Items {
			options = append(options, option{value: value})
		}
		return options, nil
	case len(s.branches) == 0:
		return nil, errUnion
	}
	for _, branch := range s.branches {
		own, err := listedOptions(branch)
		if err != nil {
			return nil, err
		}
		text := cmp.Or(branch.keywords["description"].Text, branch.keywords["title"].Text)
		if text != "" && len(own) == 1 {
			own[0].description = model.Text(text)
		}
		options = append(options, own...)
	}
	return options, nil
}

// allowed drops the options that the property's other keywords rule out.
func (r propertyReader) allowed(options []option) (kept []option, _ error) {
	for _, o := range options {
		if o.value.Kind == model.Array || o.value.Kind == model.Object {
			return nil, errors.New("its values must be strings, numbers, booleans or null")
		}
		allows, err := r.allows(r.schema, o.value, 0)
		if err != nil {
			return nil, err
		}
		if allows {
			kept = append(kept, o)
		}
	}
	if len(kept) == 0 {
		return nil, errors.New("no value meets all of its keywords; check its type and its bounds")
	}
	return kept, nil
}

// choice returns a noul if the options are just true and false.
func (r propertyReader) choice(options []option) (property, error) {
	if len(options) < 1 || len(options) > maxValues {
		return property{}, fmt.Errorf("its enum must be an array of 1 to %d values", maxValues)
	}
	options, err := r.allowed(options)
	if err != nil {
		return property{}, err
	}
	p := property{kind: model.Choice, instructions: "What is `" + r.name + "`?"}
	p.criteria.Kind = model.Object
	seen := map[string]bool{}
	onlyBooleans := true
	for _, o := range options {
		label := labelOf(o.value)
		if seen[label] {
			return p, fmt.Errorf("two of its values read as %.80q, so a model cannot tell them apart; drop one", label)
		}
		seen[label] = true
		onlyBooleans = onlyBooleans && o.value.Kind == model.Bool && o.description.Kind == model.Null
		p.values = append(p.values, o.value)
		tree.Add(&p.criteria, label, o.description)
	}
	if onlyBooleans && len(options) == 2 {
		return property{kind: model.Noul, instructions: "Is `" + r.name + "` true?", values: booleans}, nil
	}
	return p, nil
}

// labelOf writes a value as upstream does, which is Python's way but for null.
func labelOf(value model.Value) string {
	switch value.Kind {
	case model.String:
		return value.Text
	case model.Bool:
		return map[string]string{"true": "True", "false": "False"}[value.Text]
	}
	return value.PythonJSON()
}

func (r propertyReader) score(s resolved) (property, error) {
	if err := r.checkRange(s); err != nil {
		return property{}, err
	}
	var levels []option
	for level := int(math.Ceil(s.low)); float64(level) <= s.high; level++ {
		levels = append(levels, option{value: numberValue(float64(level))})
	}
	levels, err := r.allowed(levels)
	if err != nil {
		return property{}, err
	}
	if len(levels) > maxLevels {
		return property{}, errLevels(len(levels))
	}
	p := property{kind: model.Score, criteria: model.Value{Kind: model.Array}}
	for _, level := range levels {
		p.values = append(p.values, level.value)
		p.criteria.Items = append(p.criteria.Items, model.Text(level.value.Text))
	}
	p.instructions = fmt.Sprintf("Score `%s` from %s to %s", r.name, p.values[0].Text, p.values[len(levels)-1].Text)
	return p, nil
}

// checkRange refuses a range that its whole numbers would not stand for.
func (r propertyReader) checkRange(s resolved) error {
	errBounds := errors.New("a number needs a whole minimum and maximum, which become the levels of a score")
	if max(math.Abs(s.low), math.Abs(s.high)) >= 1<<53 {
		return errBounds
	}
	if wholes := int(math.Floor(s.high)-math.Ceil(s.low)) + 1; wholes < 1 || wholes > maxValues {
		return errLevels(max(wholes, 0))
	}
	if s.has("multipleOf") && !isWhole(numberOf(s.keywords["multipleOf"])) {
		return errors.New("a multipleOf that is not whole is not supported; list the values in an enum")
	}
	between := s.low + min(s.high-s.low, 1)/2
	allowsBetween, err := r.allows(r.schema, numberValue(between), 0)
	switch {
	case err != nil || !allowsBetween || isWhole(between):
		return err
	case !isWhole(s.low) || !isWhole(s.high):
		return errBounds
	case s.high-s.low == 1 || s.low == -1 && s.high == 1:
		return fmt.Errorf("a number from %v to %v is a fraction, and a score has only whole levels; "+
			"use an integer, an enum of numbers, or a boolean and its probability", s.low, s.high)
	}
	return nil
}

func errLevels(count int) error {
	const format = "its range holds %d whole numbers, and a score has 1 to %d levels; change the range, or use an enum"
	return fmt.Errorf(format, count, maxLevels)
}

func numberValue(x float64) model.Value {
	return model.Value{Kind: model.Number, Text: strconv.FormatFloat(x, 'f', -1, 64)}
}
