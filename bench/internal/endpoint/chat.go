package endpoint

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"gavel/bench/internal/record"
	"gavel/internal/dataset"
	"gavel/internal/plain"
	"gavel/internal/tree"
	"gavel/model"
)

func chatRequest(question dataset.Question, state model.Value) model.Value {
	var prompt strings.Builder
	fmt.Fprintf(&prompt, "%s\n\nOptions:\n", question.Instructions)
	for i, name := range question.Names() {
		prompt.WriteString("- " + name)
		if description := question.Descriptions[i]; description != "" && description != name {
			prompt.WriteString(": " + description)
		}
		prompt.WriteString("\n")
	}
	prompt.WriteString("\nThe user's message is the input. Reply with the name of exactly one option, and nothing else.")
	message := func(role, content string) model.Value {
		return tree.With(tree.Of("role", model.Text(role)), "content", model.Text(content))
	}
	return tree.Of("messages", model.Value{Kind: model.Array, Items: []model.Value{
		message("system", strings.TrimSpace(prompt.String())), message("user", tree.Text(state)),
	}})
}

// readChatAnswer forgives case and decoration around a name, but never picks a
// name out of a sentence, which might be "not db_01".
func readChatAnswer(redact func(string) string, body model.Value, question dataset.Question, into *record.Reply) error {
	// What was cut short may look whole, as db_1 does of db_10.
	switch tree.At(body, "choices", 0, "finish_reason").Text {
	case "length":
		return errors.New(`the reply was cut at its limit of tokens; raise that with extra={"max_tokens":N}`)
	case "content_filter":
		return errors.New("the provider's content filter stopped the reply")
	}
	content := tree.At(body, "choices", 0, "message", "content")
	text := content.Text
	for _, part := range content.Items {
		if tree.At(part, "type").Text == "text" {
			text += tree.At(part, "text").Text
		}
	}
	text = thinking.ReplaceAllString(text, "")
	label, err := question.Match(text)
	if err != nil {
		bare := strings.TrimRight(strings.TrimLeft(text, decoration), decoration+".")
		label, err = question.Match(redact(bare))
	}
	if err != nil {
		return &quoting{"the reply is not one of the options", plain.Shorten(redact(strings.TrimSpace(text)), 120)}
	}
	into.Answers = []string{label}
	return nil
}

const decoration = " \t\r\n\"'`*"

// thinking needs no opening tag, which some templates put in the prompt.
var thinking = regexp.MustCompile(`(?is)^.*(</think(ing)?>|</reasoning>|\[/think\])`)
