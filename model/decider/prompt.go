package decider

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"gavel/model"
	"gavel/model/internal/pyfmt"
)

// The words in this file are the ones that Decider was trained on.

var tasks = map[model.Type]string{
	model.Choice: "Select exactly one option.",
	model.Score:  "Rate the state against the ordered levels below (lowest first).",
	model.Noul:   "Decide whether the statement is true of the state.",
}

var noulDefaults = []string{"the statement does not hold for this state", "the statement holds for this state"}

func stateText(state model.Value) string { return "<state>\n" + render(state) + "\n</state>\n" }

// questionText lists the options in an order, one to a line. For each it also says
// which of the text's line breaks ends it, counting from 1: a label can hold more.
func questionText(q model.Question, order []int) (text string, ends []int) {
	var all strings.Builder
	fmt.Fprintf(&all, "<question type=\"%s\">\n%s\n%s\n<options>\n", q.Type, tasks[q.Type], render(q.Instructions))
	breaks := strings.Count(all.String(), "\n")
	for slot, option := range order {
		line := fmt.Sprintf("%d. %s\n", slot+1, optionText(q, option))
		breaks += strings.Count(line, "\n")
		ends = append(ends, breaks)
		all.WriteString(line)
	}
	all.WriteString("</options>\n</question>\n<answer>")
	return all.String(), ends
}

func optionText(q model.Question, index int) string {
	name, description := q.Options[index].Label, q.Options[index].Description
	switch q.Type {
	case model.Score:
		name = fmt.Sprint(index)
	case model.Noul:
		name = fmt.Sprint(index == 1)
		if description.Kind == model.Null {
			description = model.Text(noulDefaults[index])
		}
	}
	words := strings.FieldsFunc(render(description), pyfmt.IsSpace)
	if len(words) > 0 {
		return name + " — " + strings.Join(words, " ")
	}
	return name
}

// render writes a string without the space around it, and other values as indented JSON.
func render(v model.Value) string {
	if v.Kind == model.Null || v.Kind == model.String {
		return strings.TrimFunc(v.Text, pyfmt.IsSpace)
	}
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(v.PythonJSON()), "", "  ") // A validated value is JSON.
	return text.String()
}
