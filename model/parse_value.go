package model

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"gavel/internal/jsonshape"
)

// maxDepth is how many arrays and objects may lie inside each other.
const maxDepth = 64

// ParseValue reads one JSON value. A repeated key keeps its first position and
// its last value, as in Python. Integers may have any length. Invalid UTF-8, a
// byte order mark, a lone surrogate, a float beyond float64 and nesting deeper
// than 64 are refused. The error is a [*RequestError].
func ParseValue(data []byte) (Value, error) {
	if err := checkEncoding(data); err != nil {
		return Value{}, err
	}
	p := &valueParser{
		decoder: jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true)),
		data:    data,
		sizes:   jsonshape.Sizes(data, maxDepth),
	}
	value, err := p.value(0)
	if err != nil {
		return Value{}, err
	}
	rest := bytes.TrimLeft(data[p.decoder.InputOffset():], " \t\r\n")
	if len(rest) > 0 {
		return Value{}, refuse(FaultSyntax, "invalid JSON at %s: more text follows the value; send one value",
			position(data, len(data)-len(rest)))
	}
	return value, nil
}

func checkEncoding(data []byte) *RequestError {
	if bytes.HasPrefix(data, []byte("\uFEFF")) {
		return refuse(FaultRule, "the JSON starts with a byte order mark; save it as UTF-8 without one")
	}
	if utf8.Valid(data) {
		return nil
	}
	offset := 0
	for {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size == 1 {
			return refuse(FaultRule, "the JSON is not valid UTF-8 at %s; save it as UTF-8", position(data, offset))
		}
		offset += size
	}
}

type valueParser struct {
	decoder *jsontext.Decoder
	data    []byte
	// sizes are of the arrays and objects still to open. Growing a long one would take most of the time.
	sizes []int32
}

// value reads the next value, which lies inside depth containers.
func (p *valueParser) value(depth int) (Value, *RequestError) {
	token, err := p.token()
	if err != nil {
		return Value{}, err
	}
	switch kind := token.Kind(); kind {
	case 't', 'f':
		return Value{Kind: Bool, Text: token.String()}, nil
	case '"':
		return Text(token.String()), nil
	case '0':
		literal := token.String()
		if err := checkFinite(literal); err != nil {
			return Value{}, err.at(slices.Collect(p.decoder.StackPointer().Tokens())...)
		}
		return Value{Kind: Number, Text: literal}, nil
	case '[', '{':
		if depth == maxDepth {
			outermost := slices.Collect(p.decoder.StackPointer().Tokens())[0]
			return Value{}, tooDeep().at(outermost)
		}
		size := int(p.sizes[0])
		p.sizes = p.sizes[1:]
		if kind == '[' {
			return p.array(depth+1, size)
		}
		return p.object(depth+1, size)
	}
	return Value{}, nil
}

func (p *valueParser) array(depth, size int) (Value, *RequestError) {
	array := Value{Kind: Array}
	for p.decoder.PeekKind() != ']' {
		item, err := p.value(depth)
		if err != nil {
			return Value{}, err
		}
		array.Items = appendOf(size, array.Items, item)
	}
	_, err := p.token()
	return array, err
}

func (p *valueParser) object(depth, size int) (Value, *RequestError) {
	object := Value{Kind: Object}
	positions := make(map[string]int32, size)
	for p.decoder.PeekKind() != '}' {
		name, err := p.token()
		if err != nil {
			return Value{}, err
		}
		key := name.String()
		value, err := p.value(depth)
		if err != nil {
			return Value{}, err
		}
		if at, repeated := positions[key]; repeated {
			object.Fields[at].Value = value
			continue
		}
		positions[key] = int32(len(object.Fields))
		object.Fields = appendOf(size, object.Fields, Field{key, value})
	}
	_, err := p.token()
	return object, err
}

// appendOf adds to a list that will have size items.
func appendOf[T any](size int, list []T, item T) []T {
	if list == nil {
		list = make([]T, 0, size)
	}
	return append(list, item)
}

func (p *valueParser) token() (jsontext.Token, *RequestError) {
	token, err := p.decoder.ReadToken()
	if err == nil {
		return token, nil
	}
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF):
		return token, refuse(FaultSyntax, "the input is empty; send a JSON object")
	case !isSyntax || errors.Is(err, io.ErrUnexpectedEOF):
		return token, refuse(FaultSyntax, "the JSON ends too early, at %s; check that it was sent whole",
			position(p.data, len(p.data)))
	}
	where := position(p.data, int(syntax.ByteOffset))
	// The bytes are valid UTF-8, so only an escape can make this check differ from the decoder's.
	if jsontext.Value(p.data).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		const format = `the \u escape at %s is half of a surrogate pair; send the whole character`
		return token, refuse(FaultRule, format, where).at(slices.Collect(syntax.JSONPointer.Tokens())...)
	}
	return token, refuse(FaultSyntax, "invalid JSON at %s: %v", where, syntax.Err)
}

// position names a byte offset as an editor would.
func position(data []byte, offset int) string {
	before := data[:min(offset, len(data))]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return "line " + strconv.Itoa(line) + ", column " + strconv.Itoa(column)
}

func checkFinite(literal string) *RequestError {
	// Without an exponent, a float needs 309 digits to overflow.
	if !strings.ContainsAny(literal, "eE") && (len(literal) < 309 || !strings.Contains(literal, ".")) {
		return nil
	}
	if _, err := strconv.ParseFloat(literal, 64); err != nil {
		return refuse(FaultRule, "the number %s is beyond the range of a 64-bit float; send it as a string",
			quote(literal))
	}
	return nil
}

func tooDeep() *RequestError {
	return refuse(FaultRule, "arrays and objects are nested more than %d deep; flatten them", maxDepth)
}
