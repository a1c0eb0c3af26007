package model

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gavel/model/internal/pyfmt"
)

// Value is a JSON value that keeps the order of its keys and the spelling of
// its numbers, because both change the tokens that a model reads. The zero
// Value is null.
type Value struct {
	Kind Kind
	// Text is a string's content, a number's literal, or "true" or "false".
	Text   string
	Items  []Value
	Fields []Field
}

// Field is one entry of an object.
type Field struct {
	Key   string
	Value Value
}

// Kind is the JSON type of a Value.
type Kind uint8

// The JSON types.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// Text returns the string s as a Value.
func Text(s string) Value { return Value{Kind: String, Text: s} }

// IsBlank reports whether v is null or the empty string.
func (v Value) IsBlank() bool { return v.Kind == Null || v.Kind == String && v.Text == "" }

// PythonJSON returns v as Python's json.dumps(v, ensure_ascii=False) writes it:
// with a space after each comma and colon, and with numbers printed anew.
func (v Value) PythonJSON() string { return string(v.appendJSON(nil, pythonStyle)) }

// SortedPythonJSON is PythonJSON with sort_keys=True and with no spaces.
func (v Value) SortedPythonJSON() string { return string(v.appendJSON(nil, sortedPythonStyle)) }

// MarshalJSON writes v with its keys in order and its numbers as they were spelt.
func (v Value) MarshalJSON() ([]byte, error) {
	if err := v.check(0); err != nil {
		return nil, err
	}
	return v.appendJSON(nil, compactStyle), nil
}

// UnmarshalJSON reads data as [ParseValue] does.
func (v *Value) UnmarshalJSON(data []byte) error {
	parsed, err := ParseValue(data)
	if err == nil {
		*v = parsed
	}
	return err
}

type jsonStyle struct {
	comma, colon string
	number       func(literal string) string
	sortKeys     bool
}

var (
	pythonStyle       = &jsonStyle{comma: ", ", colon: ": ", number: pyfmt.Number}
	sortedPythonStyle = &jsonStyle{comma: ",", colon: ":", number: pyfmt.Number, sortKeys: true}
	compactStyle      = &jsonStyle{comma: ",", colon: ":", number: func(literal string) string { return literal }}
)

func (v Value) appendJSON(dst []byte, style *jsonStyle) []byte {
	switch v.Kind {
	case Bool:
		return append(dst, v.Text...)
	case Number:
		return append(dst, style.number(v.Text)...)
	case String:
		return pyfmt.AppendString(dst, v.Text)
	case Array:
		dst = append(dst, '[')
		for i, item := range v.Items {
			if i > 0 {
				dst = append(dst, style.comma...)
			}
			dst = item.appendJSON(dst, style)
		}
		return append(dst, ']')
	case Object:
		fields := v.Fields
		if style.sortKeys {
			// UTF-8 sorts by code point, as Python does.
			fields = slices.Clone(fields)
			slices.SortFunc(fields, func(a, b Field) int { return strings.Compare(a.Key, b.Key) })
		}
		dst = append(dst, '{')
		for i, field := range fields {
			if i > 0 {
				dst = append(dst, style.comma...)
			}
			dst = append(pyfmt.AppendString(dst, field.Key), style.colon...)
			dst = field.Value.appendJSON(dst, style)
		}
		return append(dst, '}')
	}
	return append(dst, "null"...)
}

// field returns an object's entry for key, and null if there is none.
func (v Value) field(key string) (value Value, found bool) {
	for _, f := range v.Fields {
		if f.Key == key {
			return f.Value, true
		}
	}
	return Value{}, false
}

// check refuses a Value built in Go that JSON could not have spelt. The value
// lies inside depth containers.
func (v Value) check(depth int) *RequestError {
	switch v.Kind {
	case Null:
	case Bool:
		if v.Text != "true" && v.Text != "false" {
			return refuse(FaultValue, "a boolean must be true or false, not %s", quote(v.Text))
		}
	case Number:
		if !isNumber(v.Text) {
			return refuse(FaultValue, "%s is not a JSON number", quote(v.Text))
		}
		return checkFinite(v.Text)
	case String:
		return checkText(v.Text)
	case Array, Object:
		return v.checkEntries(depth)
	default:
		return refuse(FaultValue, "%d is not a kind of JSON value", v.Kind)
	}
	return nil
}

func (v Value) checkEntries(depth int) *RequestError {
	if depth == maxDepth {
		return tooDeep()
	}
	for i, item := range v.Items {
		if err := item.check(depth + 1); err != nil {
			return err.at(strconv.Itoa(i))
		}
	}
	for _, field := range v.Fields {
		if err := checkText(field.Key); err != nil {
			return err
		}
		if err := field.Value.check(depth + 1); err != nil {
			return err.at(field.Key)
		}
	}
	return nil
}

// isNumber follows JSON's grammar. A decoder for each number would take as long as parsing a request.
func isNumber(text string) bool {
	skip := func(these string) bool {
		found := text != "" && strings.IndexByte(these, text[0]) >= 0
		if found {
			text = text[1:]
		}
		return found
	}
	digits := func() (found bool) {
		for text != "" && '0' <= text[0] && text[0] <= '9' {
			text, found = text[1:], true
		}
		return found
	}
	skip("-")
	if !skip("0") && !digits() || skip(".") && !digits() {
		return false
	}
	if skip("eE") {
		skip("+-")
		return digits() && text == ""
	}
	return text == ""
}

func checkText(s string) *RequestError {
	if !utf8.ValidString(s) {
		return refuse(FaultRule, "the text is not valid UTF-8; convert it to UTF-8")
	}
	return nil
}
