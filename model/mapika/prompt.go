package mapika

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/model/internal/pyfmt"
	"gavel/model/internal/qwenrun"
)

// The words in this file are the ones that the models were trained on.

// indexedFrom is the length from which an array's items are told their index.
const indexedFrom = 8

var noYes = []string{"no", "yes"}

// levelNumber is the "2: " of "2: somewhat", with Python's classes of spaces and digits.
var levelNumber = regexp.MustCompile(strings.ReplaceAll(`^\s*-?\p{Nd}+\s*:\s*`, `\s`, `[\t-\r\x1c-\x1f\x85\p{Z}]`))

func stateText(state model.Value) string { return "Context:\n" + qwenrun.Text(withIndices(state)) }

// withIndices spares the model from counting to find records[47].
func withIndices(v model.Value) model.Value {
	v.Fields, v.Items = slices.Clone(v.Fields), slices.Clone(v.Items)
	for i, field := range v.Fields {
		v.Fields[i].Value = withIndices(field.Value)
	}
	for i, item := range v.Items {
		v.Items[i] = withIndices(item)
		if len(v.Items) >= indexedFrom {
			v.Items[i] = withIndex(v.Items[i], i)
		}
	}
	return v
}

func withIndex(item model.Value, index int) model.Value {
	fields := []model.Field{{Key: "_index", Value: model.Value{Kind: model.Number, Text: strconv.Itoa(index)}}}
	if item.Kind != model.Object {
		fields = append(fields, model.Field{Key: "value", Value: item})
	}
	for _, field := range item.Fields {
		if field.Key == fields[0].Key {
			fields[0] = field
		} else {
			fields = append(fields, field)
		}
	}
	return model.Value{Kind: model.Object, Fields: fields}
}

// questionText gives any question with no instructions the words that upstream has for such a noul.
func questionText(q model.Question) string {
	if q.Instructions.IsBlank() {
		return "Which answer fits the context?"
	}
	return qwenrun.Text(q.Instructions)
}

// levelText asks about one level of a score, without its number or its neighbours.
func levelText(q model.Question, level int) string {
	proposal := levelNumber.ReplaceAllString(qwenrun.Text(q.Options[level].Description), "")
	return questionText(q) + "\nProposed answer: " + proposal + "\nDoes the proposed answer fit?"
}

func optionText(q model.Question, index int) string {
	name, description := q.Options[index].Label, q.Options[index].Description
	switch q.Type {
	case model.Score:
		name = strconv.Itoa(index)
	case model.Noul:
		name = noYes[index]
	}
	if description.IsBlank() {
		return name
	}
	return name + ": " + qwenrun.Text(description)
}

// neutralized rewords the options that early checkpoints learned as a cue to abstain.
func neutralized(option string) string {
	words := strings.ToLower(strings.TrimFunc(option, pyfmt.IsSpace))
	cues := []string{"none", "n/a", "none of these"}
	if strings.HasPrefix(words, "none of the above") || slices.Contains(cues, words) {
		return "not listed here"
	}
	return option
}
