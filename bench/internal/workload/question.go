package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"gavel/bench/internal/jsonobject"
	"gavel/internal/plain"
	"gavel/model"
)

// Question is what scoring an answer and prompting a chat model need to know.
// Whether the rest of a definition is acceptable is each server's business.
type Question struct {
	ID           string
	Type         model.Type
	Instructions string
	// Labels are a choice's own, a score's "0", "1", ..., or "false" and "true".
	Labels, Descriptions []string
}

func parseQuestions(request jsonobject.Object) ([]Question, error) {
	definitions, err := jsonobject.Parse(request.Get("questions"))
	if err != nil {
		return nil, fmt.Errorf("questions: %w", err)
	}
	questions := make([]Question, len(definitions))
	for i, definition := range definitions {
		questions[i].ID = definition.Key
		if err := questions[i].parse(definition.Value); err != nil {
			return nil, fmt.Errorf("question %q: %w", definition.Key, err)
		}
	}
	return questions, nil
}

func (q *Question) parse(text json.RawMessage) error {
	definition, err := jsonobject.Parse(text)
	if err != nil {
		return err
	}
	q.Type = model.Type(jsonobject.Text(definition.Get("type")))
	q.Instructions = jsonobject.Text(definition.Get("instructions"))
	add := func(label string, description json.RawMessage) {
		q.Labels, q.Descriptions = append(q.Labels, label), append(q.Descriptions, jsonobject.Text(description))
	}
	var list []json.RawMessage
	var object jsonobject.Object
	if criteria := definition.Get("criteria"); criteria != nil && json.Unmarshal(criteria, &list) != nil {
		if object, err = jsonobject.Parse(criteria); err != nil {
			return fmt.Errorf("criteria: %w", err)
		}
	}
	switch q.Type {
	case model.Choice:
		for _, label := range list {
			add(jsonobject.Text(label), nil)
		}
		for _, option := range object {
			add(option.Key, option.Value)
		}
	case model.Score:
		for level, description := range list {
			add(strconv.Itoa(level), description)
		}
	case model.Noul:
		add("false", object.Get("false"))
		add("true", object.Get("true"))
	default:
		return fmt.Errorf("the type is %q; use choice, score or noul", q.Type)
	}
	if len(q.Labels) == 0 {
		return errors.New("there are no options; give criteria, as an object for a choice and a list for a score")
	}
	return nil
}

var noulWords = map[string]string{
	"yes": "true", "y": "true", "t": "true", "1": "true", "1.0": "true",
	"no": "false", "n": "false", "f": "false", "0": "false", "0.0": "false",
}

// Match returns the label that a person or a chat model meant by text.
func (q *Question) Match(text string) (string, error) {
	names := q.Names()
	if i := slices.Index(names, text); i >= 0 {
		return q.Labels[i], nil
	}
	wanted := fold(text)
	if label, ok := noulWords[wanted]; ok && q.Type == model.Noul {
		return label, nil
	}
	var found []string
	for i, label := range q.Labels {
		if wanted == fold(names[i]) || sameNumber(wanted, names[i]) || q.Type == model.Score && wanted == fold(q.Descriptions[i]) {
			found = append(found, label)
		}
	}
	switch len(found) {
	case 1:
		return found[0], nil
	case 0:
		return "", fmt.Errorf("%q is not one of the options (%s)", plain.Shorten(text, 60), plain.Line(plain.Shorten(strings.Join(names, ", "), 200)))
	default:
		return "", fmt.Errorf("%q could mean any of %q", text, found)
	}
}

// Names are the options as people write them: the labels, except for a score
// whose levels are themselves numbers, where "1" must not mean the second level.
func (q *Question) Names() []string {
	isNumber := func(text string) bool { return sameNumber(text, text) }
	if q.Type == model.Score && slices.ContainsFunc(q.Descriptions, isNumber) {
		return q.Descriptions
	}
	return q.Labels
}

func sameNumber(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x == y
}

// fold hides differences of case, spacing, width and Unicode composition.
func fold(text string) string {
	return strings.ToLower(norm.NFKC.String(strings.Join(strings.Fields(text), " ")))
}
