package endpoint

import (
	"encoding/json"
	"fmt"
	"strings"

	"gavel/bench/internal/jsonobject"
	"gavel/bench/internal/record"
	"gavel/bench/internal/workload"
)

func chatRequest(question workload.Question, state json.RawMessage) jsonobject.Object {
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
	messages := fmt.Appendf(nil, `[{"role":"system","content":%s},{"role":"user","content":%s}]`,
		jsonobject.Quote(strings.TrimSpace(prompt.String())), jsonobject.Quote(jsonobject.Text(state)))
	return jsonobject.Object{}.With("messages", messages)
}

// readChatAnswer forgives case and decoration around a name, but never picks a
// name out of a sentence, which might be "not db_01".
func readChatAnswer(redact func(string) string, body tree, question workload.Question, into *record.Reply) error {
	content := body.at("choices", 0, "message", "content")
	text := content.text()
	for _, part := range content.items() {
		if part := (tree{part}); part.at("type").text() == "text" {
			text += part.at("text").text()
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
