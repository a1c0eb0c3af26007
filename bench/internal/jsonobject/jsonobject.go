// Package jsonobject edits a JSON object without reordering its members or
// respelling its values, since both change the tokens that a model reads.
package jsonobject

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Object is a JSON object. Its methods never change their receiver.
type Object []Member

// Member is one entry of an Object. Value is compact JSON.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Parse refuses anything but one object with distinct keys.
func Parse(data []byte) (Object, error) {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(&compact)
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil, errors.New("not a JSON object")
	}
	var object Object
	seen := map[string]bool{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		member := Member{Key: token.(string)}
		if err := decoder.Decode(&member.Value); err != nil {
			return nil, err
		}
		if seen[member.Key] {
			return nil, fmt.Errorf("the key %q occurs twice", member.Key)
		}
		seen[member.Key] = true
		object = append(object, member)
	}
	return object, nil
}

// Get returns nil when the key is absent.
func (o Object) Get(key string) json.RawMessage {
	if i := o.index(key); i >= 0 {
		return o[i].Value
	}
	return nil
}

// With replaces a member in place, or else adds it at the end.
func (o Object) With(key string, value json.RawMessage) Object {
	edited := slices.Clone(o)
	if i := o.index(key); i >= 0 {
		edited[i].Value = value
		return edited
	}
	return append(edited, Member{key, value})
}

// Without drops a member.
func (o Object) Without(key string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return m.Key == key })
}

func (o Object) index(key string) int {
	return slices.IndexFunc(o, func(m Member) bool { return m.Key == key })
}

// JSON writes the object on one line.
func (o Object) JSON() json.RawMessage {
	out := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, Quote(m.Key)...), ':'), m.Value...)
	}
	return append(out, '}')
}

// Quote returns text as a JSON string.
func Quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // Every string can be encoded.
	return quoted
}

// Text returns a string's content, nothing for null, and any other value as JSON.
func Text(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
