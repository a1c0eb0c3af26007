package endpoint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
)

// decisionsRequest puts a request in the shape of OpenAI's decisions API.
func decisionsRequest(request model.Value, questions []dataset.Question) model.Value {
	input := content(tree.At(request, "state"))
	if input.Kind == model.Array {
		input = tree.List(tree.Of("role", "user", "content", input))
	}
	asked := make([]model.Value, len(questions))
	for i, q := range questions {
		asked[i] = decisionsQuestion(q, content(tree.At(request, "questions", q.ID, "instructions")))
	}
	return tree.Of("input", input, "questions", asked)
}

func decisionsQuestion(q dataset.Question, instructions model.Value) model.Value {
	var options []model.Value
	switch q.Type {
	case model.Choice:
		for i, label := range q.Labels {
			options = append(options, tree.Of("value", label))
			if q.Descriptions[i] != "" {
				tree.Add(&options[i], "description", q.Descriptions[i])
			}
		}
		return tree.Of("type", "choice", "name", q.ID, "instructions", instructions, "choices", options)
	case model.Score:
		for _, level := range q.Descriptions {
			options = append(options, tree.Of("label", level))
		}
		return tree.Of("type", "score", "name", q.ID, "instructions", instructions, "levels", options)
	}
	// A predicate has no criteria, so they join its instructions.
	text := q.Instructions
	for i, description := range q.Descriptions {
		if description != "" {
			text += "\n" + q.Labels[i] + ": " + description
			instructions = model.Text(strings.TrimSpace(text))
		}
	}
	return tree.Of("type", "predicate", "name", q.ID, "instructions", instructions)
}

// content is a JSON part where the API takes one, and otherwise text.
func content(v model.Value) model.Value {
	isNoObject := func(item model.Value) bool { return item.Kind != model.Object }
	if v.Kind == model.Object || len(v.Items) > 0 && !slices.ContainsFunc(v.Items, isNoObject) {
		return tree.List(tree.Of("type", "input_json", "data", v))
	}
	return model.Text(tree.Text(v))
}

// readDecisions reads answers, which come in the order of the questions, as if they were Jev's.
func readDecisions(body model.Value, questions []dataset.Question, into *Reply) error {
	answers := tree.At(body, "answers")
	if answers.Kind == model.Object {
		return errors.New("the reply is in Jev's shape; give the target dialect=jev")
	}
	if len(answers.Items) != len(questions) {
		return fmt.Errorf("the reply has %d answers to %d questions", len(answers.Items), len(questions))
	}
	byID := tree.Of()
	for i, answer := range answers.Items {
		id := questions[i].ID
		if name := tree.At(answer, "name"); name.Kind != model.Null && name.Text != id {
			return fmt.Errorf("the answer in the place of %q has another name", id)
		}
		if tree.At(answer, "type").Text == "refusal" {
			return fmt.Errorf("the model declined to answer %q", id)
		}
		tree.Add(&byID, id, asJevAnswer(answer))
	}
	return readAnswers(tree.Of("answers", byID), questions, into)
}

func asJevAnswer(answer model.Value) model.Value {
	if p := tree.At(answer, "probability"); p.Kind != model.Null {
		answer = tree.With(answer, "noul", p)
	}
	entries := tree.At(answer, "probabilities")
	if entries.Kind != model.Array {
		return answer
	}
	byLabel := tree.Of()
	for _, entry := range entries.Items {
		tree.Add(&byLabel, tree.At(entry, "value").Text, tree.At(entry, "probability"))
	}
	return tree.With(answer, "probabilities", byLabel)
}
