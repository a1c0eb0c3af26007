package endpoint

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
)

// chatPrompt asks for one option's name, or for an object of them, so that the state is paid for once.
func chatPrompt(questions []dataset.Question) string {
	const inputNote = "The user's message is the input. "
	if len(questions) == 1 {
		return describe(questions[0]) + "\n" + inputNote +
			"Reply with the name of exactly one option, and nothing else."
	}
	var prompt strings.Builder
	var form model.Value
	for _, question := range questions {
		fmt.Fprintf(&prompt, "Question %s: %s\n", tree.JSON(model.Text(question.ID)), describe(question))
		form = tree.With(form, question.ID, model.Text("..."))
	}
	return prompt.String() + inputNote + "Reply with this JSON object, holding the name of exactly one option " +
		"for each question, and nothing else: " + string(tree.JSON(form))
}

func describe(question dataset.Question) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\nOptions:\n", question.Instructions)
	for i, name := range question.Names() {
		text.WriteString("- " + name)
		if description := question.Descriptions[i]; description != "" && description != name {
			text.WriteString(": " + description)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func chatRequest(request model.Value, questions []dataset.Question) model.Value {
	system := tree.Of("role", "system", "content", strings.TrimSpace(chatPrompt(questions)))
	user := tree.Of("role", "user", "content", tree.Text(tree.At(request, "state")))
	return tree.Of("messages", tree.List(system, user))
}

// ChatText returns what a chat model said, less its thinking.
func ChatText(body model.Value) (string, error) {
	// What was cut short may look whole, as db_1 does of db_10.
	switch tree.At(body, "choices", 0, "finish_reason").Text {
	case "length":
		return "", errors.New("the reply was cut at its limit of tokens; " +
			`raise that with extra={"max_tokens":N}, or with max_completion_tokens if the model takes that`)
	case "content_filter":
		return "", errors.New("the provider's content filter stopped the reply")
	}
	content := tree.At(body, "choices", 0, "message", "content")
	text := content.Text
	for _, part := range content.Items {
		if tree.At(part, "type").Text == "text" {
			text += tree.At(part, "text").Text
		}
	}
	return thinking.ReplaceAllString(text, ""), nil
}

func readChatAnswers(body model.Value, questions []dataset.Question, into *Reply) error {
	text, err := ChatText(body)
	if err != nil {
		return err
	}
	if len(questions) == 1 {
		label, err := matchName(questions[0], text)
		if err != nil {
			return &quotingError{"the reply is not one of the options", text, shortQuote}
		}
		into.Answers = []string{label}
		return nil
	}
	names, err := tree.ParseObject([]byte(strings.TrimPrefix(strings.Trim(text, decoration), "json")))
	if err != nil {
		return &quotingError{"the reply is not a JSON object of answers", text, shortQuote}
	}
	for _, question := range questions {
		name := tree.At(names, question.ID)
		label, err := matchName(question, tree.Text(name))
		if err != nil || name.Kind == model.Null {
			failure := fmt.Sprintf("the answer to %q is not one of the options", question.ID)
			return &quotingError{failure, text, shortQuote}
		}
		into.Answers = append(into.Answers, label)
	}
	return nil
}

// matchName forgives case and decoration around a name, but never picks a
// name out of a sentence, which might be "not db_01".
func matchName(question dataset.Question, text string) (string, error) {
	if label, err := question.Match(text); err == nil {
		return label, nil
	}
	return question.Match(strings.TrimRight(strings.TrimLeft(text, decoration), decoration+"."))
}

const decoration = " \t\r\n\"'`*"

// thinking needs no opening tag, which some templates put in the prompt.
var thinking = regexp.MustCompile(`(?is)^.*(</think(ing)?>|</reasoning>|\[/think\])`)
