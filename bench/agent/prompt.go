package agent

import (
	"fmt"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

const lastTurn = "You have reached a limit, and can call no more tools. Reply now with the final JSON object."

func instructions(offered []Database, turns int) string {
	var list strings.Builder
	for _, db := range offered {
		fmt.Fprintf(&list, "- %s: %s\n", db.Alias, db.Description)
	}
	return fmt.Sprintf(systemPrompt, turns, strings.TrimSpace(list.String()))
}

const systemPrompt = `Find the SQLite database that answers the user's question, and write the query that answers it.

Use the tools to look at tables and to try queries. You may change your mind about the database. You have %d turns.

When you are done, call no tool, and reply with this JSON object and nothing else:
{"selected_database": "<its alias>", "sql": "<one SELECT statement>"}

The databases:
%s`

func (q Question) prompt() string {
	if q.Hint == "" {
		return q.Text
	}
	return q.Text + "\n\nHint: " + q.Hint
}

func newMessage(role, content string) model.Value { return tree.Of("role", role, "content", content) }

// toolSchemas is the request's "tools".
var toolSchemas = func() model.Value {
	meanings := map[string]string{
		"database": "The database's alias.", "table": "The table's name.", "sql": "One SELECT statement.",
	}
	schemas := tree.List()
	for _, t := range tools {
		properties := tree.Of()
		for _, name := range t.parameters {
			tree.Add(&properties, name, tree.Of("type", "string", "description", meanings[name]))
		}
		parameters := tree.Of("type", "object", "properties", properties, "required", t.parameters)
		function := tree.Of("name", t.name, "description", t.purpose, "parameters", parameters)
		schemas.Items = append(schemas.Items, tree.Of("type", "function", "function", function))
	}
	return schemas
}()
