// Package tree reads and edits a [model.Value], which keeps the order of its keys.
// No function changes its argument.
package tree

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"

	"gavel/model"
)

// ParseObject refuses anything but one object. In a user's file a repeated key
// is a mistake, so it refuses that too.
func ParseObject(data []byte) (model.Value, error) {
	v, err := model.ParseValue(data)
	if err != nil {
		return v, err
	}
	if v.Kind != model.Object {
		return v, errors.New("not a JSON object")
	}
	// The strict decoder has only repeated keys left to refuse.
	_, err = jsontext.NewDecoder(bytes.NewBuffer(data)).ReadValue()
	if repeated, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return v, fmt.Errorf("the key %q occurs twice", repeated.JSONPointer.LastToken())
	}
	return v, err
}

// At follows keys and indexes, and returns null where the path ends.
func At(v model.Value, path ...any) model.Value {
	for _, step := range path {
		if index, isIndex := step.(int); isIndex && index < len(v.Items) {
			v = v.Items[index]
			continue
		}
		at := slices.IndexFunc(v.Fields, func(f model.Field) bool { return step == f.Key })
		if at < 0 {
			return model.Value{}
		}
		v = v.Fields[at].Value
	}
	return v
}

// With replaces a field in place, or else adds it at the end.
func With(v model.Value, key string, value model.Value) model.Value {
	fields := slices.Clone(v.Fields)
	at := slices.IndexFunc(fields, func(f model.Field) bool { return f.Key == key })
	if at >= 0 {
		fields[at].Value = value
	} else {
		fields = append(fields, model.Field{Key: key, Value: value})
	}
	return model.Value{Kind: model.Object, Fields: fields}
}

// Of returns an object of one field.
func Of(key string, value model.Value) model.Value { return With(model.Value{}, key, value) }

// Without drops a field.
func Without(v model.Value, key string) model.Value {
	v.Fields = slices.DeleteFunc(slices.Clone(v.Fields), func(f model.Field) bool { return f.Key == key })
	return v
}

// JSON writes a value that was parsed, or built of valid text, on one line.
func JSON(v model.Value) []byte {
	text, _ := v.MarshalJSON()
	return text
}

// Text returns a string's content, nothing for null, and any other value as JSON.
func Text(v model.Value) string {
	if v.Kind == model.Array || v.Kind == model.Object {
		return string(JSON(v))
	}
	return v.Text
}
