// Package tree reads and edits a [model.Value], which keeps the order of its keys.
// Only Add changes its argument.
package tree

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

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

// From makes a value of a Value, a string, an int, a float64, a bool, or a slice of Values or strings.
func From(x any) model.Value {
	switch x := x.(type) {
	case model.Value:
		return x
	case string:
		return model.Text(x)
	case int:
		return Number(strconv.Itoa(x))
	case float64:
		return Number(strconv.FormatFloat(x, 'g', -1, 64))
	case bool:
		return model.Value{Kind: model.Bool, Text: strconv.FormatBool(x)}
	case []model.Value:
		return List(x...)
	case []string:
		list := List()
		for _, item := range x {
			list.Items = append(list.Items, model.Text(item))
		}
		return list
	}
	panic("tree: no JSON for a " + reflect.TypeOf(x).String())
}

// Number keeps the digits that it is given.
func Number(literal string) model.Value { return model.Value{Kind: model.Number, Text: literal} }

// List returns an array.
func List(items ...model.Value) model.Value { return model.Value{Kind: model.Array, Items: items} }

// Of returns an object of keys and values in turn. A value is any that [From] takes.
func Of(pairs ...any) model.Value {
	object := model.Value{Kind: model.Object}
	Add(&object, pairs...)
	return object
}

// Add appends keys and values to an object that is being built.
func Add(object *model.Value, pairs ...any) {
	for i := 0; i < len(pairs); i += 2 {
		object.Fields = append(object.Fields, model.Field{Key: pairs[i].(string), Value: From(pairs[i+1])})
	}
}

// With replaces a field in place, or else adds it at the end.
func With(v model.Value, key string, value any) model.Value {
	object := model.Value{Kind: model.Object, Fields: slices.Clone(v.Fields)}
	at := slices.IndexFunc(v.Fields, func(f model.Field) bool { return f.Key == key })
	if at >= 0 {
		object.Fields[at].Value = From(value)
	} else {
		Add(&object, key, value)
	}
	return object
}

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
