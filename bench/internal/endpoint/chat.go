package endpoint

import (
	"fmt"
	"strings"

	"gavel/bench/internal/record"
	"gavel/internal/dataset"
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
	content := tree.At(body, "choices", 0, "message", "content")
	text := content.Text
	for _, part := range content.Items {
		if tree.At(part, "type").Text == "text" {
			text += tree.At(part, "text").Text
		}
	}
	label, err := question.Match(text)
	if err != nil {
		bare := strings.TrimRight(strings.TrimLeft(text, decoration), decoration+".")
		label, err = question.Match(redact(bare))
	}
	if err != nil {
		return fmt.Errorf("the reply %w", err)
	}
	into.Answers = []string{label}
	return nil
}

const decoration = " \t\r\n\"'`*"
