// Package schema turns a JSON Schema into questions, and their answers into an
// object of that schema. Where Laya's own package accepts a schema, the questions
// are the same, word for word.
package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// References let a short schema stand for far more than itself, so the limits
// are on the questions that come out.
const (
	maxProperties = 128
	// MaxOptions and MaxTextBytes bound all the questions together.
	MaxOptions   = 2048
	MaxTextBytes = 256 << 10
)

// Schema is an object's properties, each of which is one question.
type Schema struct{ properties []property }

// ParseFile reads a schema from a user's file.
func ParseFile(text string) (*Schema, error) {
	root, err := tree.ParseObject([]byte(text))
	if err != nil {
		return nil, err
	}
	return Parse(root)
}

// Parse reads a schema. An error names the property that it is about.
func Parse(root model.Value) (*Schema, error) {
	if root.Kind != model.Object {
		return nil, errors.New("a schema must be a JSON object with properties")
	}
	r := newResolver(root)
	top, err := r.resolve(root, 0)
	if err != nil {
		return nil, err
	}
	if err := checkTop(top); err != nil {
		return nil, err
	}
	s := &Schema{}
	var options, text int
	for _, field := range top.keywords["properties"].Fields {
		p, err := readProperty(field, r)
		if err != nil {
			return nil, fmt.Errorf("property %.80q: %w", field.Key, err)
		}
		options += len(p.values)
		text += p.textBytes()
		if options > MaxOptions || text > MaxTextBytes {
			const format = "the questions come to more than %d options or %d KiB of text; split the schema"
			return nil, fmt.Errorf(format, MaxOptions, MaxTextBytes>>10)
		}
		s.properties = append(s.properties, p)
	}
	return s, nil
}

func checkTop(top resolved) error {
	properties := top.keywords["properties"].Fields
	switch {
	case len(top.branches) > 0:
		return errors.New("the schema is a union of objects; give one object")
	case len(properties) == 0 || top.has("type") && top.keywords["type"].Text != "object":
		const example = `{"type": "object", "properties": {"urgent": {"type": "boolean"}}}`
		return errors.New("the schema must describe an object, as in " + example)
	case len(properties) > maxProperties:
		return fmt.Errorf("the schema has %d properties, and the limit is %d; split it", len(properties), maxProperties)
	case top.has("not"):
		return errUnsupported("not")
	}
	if at := slices.IndexFunc(unsupported, top.has); at >= 0 {
		return errUnsupported(unsupported[at])
	}
	for _, name := range top.keywords["required"].Items {
		if !slices.ContainsFunc(properties, func(f model.Field) bool { return f.Key == name.Text }) {
			return fmt.Errorf("%.80q is required, but is not among the properties; describe it there", name.Text)
		}
	}
	if slices.ContainsFunc(properties, func(f model.Field) bool { return strings.TrimSpace(f.Key) == "" }) {
		return errors.New("a property's name is empty; give it one")
	}
	return nil
}

// Questions returns the "questions" of a request to /v1/systemone. Their ids are
// the properties' names.
func (s *Schema) Questions() model.Value {
	questions := tree.Of()
	for _, p := range s.properties {
		tree.Add(&questions, p.name, p.question())
	}
	return questions
}

// Value returns what an option of a question stands for, in its own JSON type.
// Both count from 0, in the order of Questions; a noul's options are false and true.
func (s *Schema) Value(question, option int) model.Value {
	return s.properties[question].values[option]
}

// Values returns the object that the answers to Questions describe. Each property
// has its likeliest value, or null if that is less likely than its threshold.
func (s *Schema) Values(answers []model.Answer, thresholds model.Thresholds) model.Value {
	var object model.Value
	for i, a := range answers {
		top := slices.Max(a.Probabilities)
		value := s.Value(i, slices.Index(a.Probabilities, top))
		if a.Type == model.Noul && a.Noul() >= 0.5 {
			value = s.Value(i, 1) // Upstream settles a tie this way.
		}
		if top < thresholds.For(a) {
			value = model.Value{}
		}
		object = tree.With(object, s.properties[i].name, value)
	}
	return object
}
