package workload

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"gavel/bench/internal/jsonobject"
)

var (
	jsonStart = regexp.MustCompile(`^(\{|\[\s*\{)`)
	// firstRow also matches a damaged object, so that it cannot pass for a title.
	firstRow = regexp.MustCompile(`(?m)^[ \t]*(\[\s*)?\{|^.*"\s*:.*\}`)
)

// readJSON reads objects one after another, on one line each or not, and in an
// array or not.
func readJSON(text string, wanted columns) (*sheet, error) {
	start := firstRow.FindStringIndex(text)
	if start == nil {
		return &sheet{}, nil
	}
	found := &sheet{titleLines: countFilled(strings.Split(text[:start[0]], "\n"))}
	line, rest := lineAt(text, start[0]), text[start[0]:]
	advance := func(n int) {
		line, rest = line+strings.Count(rest[:n], "\n"), rest[n:]
	}
	for {
		advance(len(rest) - len(strings.TrimLeft(rest, " \t\n,[]")))
		if rest == "" {
			return found, nil
		}
		var value json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(rest))
		if err := decoder.Decode(&value); err != nil {
			return nil, fmt.Errorf("line %d: the row is not JSON (%w); correct or delete it", line, err)
		}
		if err := found.addObject(value, line, wanted); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
		advance(int(decoder.InputOffset()))
	}
}

func (s *sheet) addObject(value json.RawMessage, line int, wanted columns) error {
	object, err := jsonobject.Parse(value)
	if err != nil {
		return fmt.Errorf("%w; correct or delete the row", err)
	}
	keys := make([]string, len(object))
	for i, member := range object {
		keys[i] = member.Key
	}
	text, label, err := wanted.find(keys)
	if err != nil {
		return err
	}
	state := object[text].Value
	if state[0] != '{' && state[0] != '[' {
		// A bare number is not a state, and one text has one spelling on the wire.
		state = jsonobject.Quote(jsonobject.Text(state))
	}
	example := row{line: line, state: state}
	if s.text = keys[text]; label != absent {
		s.label, example.label = keys[label], jsonobject.Text(object[label].Value)
	}
	s.rows = append(s.rows, example)
	return nil
}
