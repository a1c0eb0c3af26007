package dataset

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"gavel/internal/tree"
	"gavel/model"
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
	object, err := tree.ParseObject(value)
	if err != nil {
		return fmt.Errorf("%w; correct or delete the row", err)
	}
	keys := make([]string, len(object.Fields))
	for i, member := range object.Fields {
		keys[i] = member.Key
		s.count(member.Key, member.Value.Text)
	}
	text, label, err := wanted.find(keys)
	if err != nil {
		return err
	}
	// A bare number is not a state, so it becomes text.
	state := object.Fields[text].Value
	example := textRow(line, state.Text, "")
	if state.Kind == model.Object || state.Kind == model.Array {
		s.structured = true
		example = row{line: line, state: spellings(value)[keys[text]]}
	}
	if s.text = keys[text]; label != absent {
		s.label, example.label = keys[label], tree.Text(object.Fields[label].Value)
	}
	s.rows = append(s.rows, example)
	return nil
}
