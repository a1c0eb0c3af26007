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
		input = list(tree.With(tree.Of("role", model.Text("user")), "content", input))
	}
	asked := list()
	for _, q := range questions {
		asked.Items = append(asked.Items, decisionsQuestion(q, tree.At(request, "questions", q.ID, "instructions")))
	}
	return tree.With(tree.Of("input", input), "questions", asked)
}

func decisionsQuestion(q dataset.Question, instructions model.Value) model.Value {
	question := tree.With(tree.Of("type", model.Text(string(q.Type))), "name", model.Text(q.ID))
	question = tree.With(question, "instructions", content(instructions))
	options := list()
	switch q.Type {
	case model.Choice:
		for i, label := range q.Labels {
			option := tree.Of("value", model.Text(label))
			if q.Descriptions[i] != "" {
				option = tree.With(option, "description", model.Text(q.Descriptions[i]))
			}
			options.Items = append(options.Items, option)
		}
		return tree.With(question, "choices", options)
	case model.Score:
		for _, level := range q.Descriptions {
			options.Items = append(options.Items, tree.Of("label", model.Text(level)))
		}
		return tree.With(question, "levels", options)
	}
	// A predicate has no criteria, so they join its instructions.
	text := q.Instructions
	for i, description := range q.Descriptions {
		if description != "" {
			text += "\n" + q.Labels[i] + ": " + description
			question = tree.With(question, "instructions", model.Text(strings.TrimSpace(text)))
		}
	}
	return tree.With(question, "type", model.Text("predicate"))
}

// content is a JSON part where the API takes one, and otherwise text.
func content(v model.Value) model.Value {
	isNoObject := func(item model.Value) bool { return item.Kind != model.Object }
	if v.Kind == model.Object || len(v.Items) > 0 && !slices.ContainsFunc(v.Items, isNoObject) {
		return list(tree.With(tree.Of("type", model.Text("input_json")), "data", v))
	}
	return model.Text(tree.Text(v))
}

func list(items ...model.Value) model.Value { return model.Value{Kind: model.Array, Items: items} }

// readDecisions reads answers, which come in the order of the questions, as if they were Jev's.
func readDecisions(body model.Value, questions []dataset.Question, into *Reply) error {
	answers := tree.At(body, "answers")
	if answers.Kind == model.Object {
		return errors.New("the reply is in Jev's shape; give the target dialect=jev")
	}
	if len(answers.Items) != len(questions) {
		return fmt.Errorf("the reply has %d answers to %d questions", len(answers.Items), len(questions))
	}
	byID := model.Value{Kind: model.Object}
	for i, answer := range answers.Items {
		id := questions[i].ID
		if name := tree.At(answer, "name"); name.Kind != model.Null && name.Text != id {
			return fmt.Errorf("the answer in the place of %q has another name", id)
		}
		if tree.At(answer, "type").Text == "refusal" {
			return fmt.Errorf("the model declined to answer %q", id)
		}
		byID.Fields = append(byID.Fields, model.Field{Key: id, Value: asJevAnswer(answer)})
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
	byLabel := model.Value{Kind: model.Object}
	for _, entry := range entries.Items {
		field := model.Field{Key: tree.At(entry, "value").Text, Value: tree.At(entry, "probability")}
		byLabel.Fields = append(byLabel.Fields, field)
	}
	return tree.With(answer, "probabilities", byLabel)
}
