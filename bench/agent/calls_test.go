package agent

import (
	"strings"
	"testing"

	"gavel/model/tree"
)

// spell writes calls as TOOL(DATABASE,TABLE OR SQL).
func spell(calls []call) string {
	var out []string
	for _, c := range calls {
		out = append(out, c.tool+"("+tree.At(c.arguments, "database").Text+","+tree.At(c.arguments, "table").Text+tree.At(c.arguments, "sql").Text+")")
	}
	return strings.Join(out, " ")
}

func TestCallsWrittenAsTextAreRecovered(t *testing.T) {
	const arguments = `{"database": "db_02", "sql": "SELECT 'a)' < \"b}\""}`
	const sql = `SELECT 'a)' < "b}"`
	for format, text := range map[string]string{
		"Hermes":          "I will look.\n<tool_call>\n{\"name\": \"run_sql\", \"arguments\": " + arguments + "}\n</tool_call>",
		"SmolLM":          `<tool_call>[{"arguments": ` + arguments + `, "name": "run_sql"}]</tool_call>`,
		"Mistral":         `[TOOL_CALLS] [{"name": "run_sql", "arguments": ` + arguments + `}]`,
		"later Mistral":   `[TOOL_CALLS]run_sql[ARGS]` + arguments,
		"Llama JSON":      `<|python_tag|>{"type": "function", "name": "run_sql", "parameters": ` + arguments + `}`,
		"Llama tag":       `<function=run_sql>` + arguments + `</function>`,
		"fenced":          "```json\n{\n  \"tool\": \"run_sql\",\n  \"args\": " + arguments + "\n}\n```",
		"flat":            `{"tool": "run_sql", ` + arguments[1:],
		"OpenAI's own":    `{"tool_calls": [{"type": "function", "function": {"name": "run_sql", "arguments": ` + string(tree.JSON(newMessage("", arguments).Fields[1].Value)) + `}}]}`,
		"Qwen Coder":      "<tool_call>\n<function=run_sql>\n<parameter=database>\ndb_02\n</parameter>\n<parameter=sql>\n" + sql + "\n</parameter>\n</function>\n</tool_call>",
		"invoke":          `<invoke name="run_sql"><parameter name="database">db_02</parameter> <parameter name="sql">` + sql + `</parameter></invoke>`,
		"GLM":             "<tool_call>run_sql\n<arg_key>database</arg_key>\n<arg_value>db_02</arg_value>\n<arg_key>sql</arg_key><arg_value>" + sql + "</arg_value>\n</tool_call>",
		"DeepSeek":        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>run_sql\n```json\n" + arguments + "\n```<｜tool▁call▁end｜>",
		"later DeepSeek":  "<｜tool▁call▁begin｜>run_sql<｜tool▁sep｜>" + arguments + "<｜tool▁call▁end｜>",
		"Kimi":            "<|tool_call_begin|>functions.run_sql:0<|tool_call_argument_begin|>" + arguments + "<|tool_call_end|>",
		"Harmony":         "<|channel|>commentary to=functions.run_sql <|constrain|>json<|message|>" + arguments + "<|call|>",
		"ReAct":           "Thought: I need run_sql here.\nAction: run_sql\nAction Input: " + arguments,
		"Python":          `[run_sql(sql="SELECT 'a)' < \"b}\"", database='db_02')]`,
		"Python by place": "```tool_code\nprint(run_sql('db_02', '''" + sql + "'''))\n```",
		"call with JSON":  "run_sql(" + arguments + ")",
	} {
		if calls, answer := readText(text); spell(calls) != "run_sql(db_02,"+sql+")" || len(answer.Fields) > 0 {
			t.Errorf("%s: got %s and the answer %s", format, spell(calls), tree.JSON(answer))
		}
	}
}

func TestWhatIsACallAndWhatAnAnswer(t *testing.T) {
	const final = `{"selected_database": "db_01", "sql": "SELECT 'list_tables(\"db_09\")'"}`
	for _, c := range []struct{ text, calls, selected string }{
		{`[list_tables("db_01"), describe_table(database="db_02", table="a")]`, "list_tables(db_01,) describe_table(db_02,a)", ""},
		{"I could use list_tables(database) or run_sql, on db_03.", "", ""},
		{"So {\"it\" is:\n```json\n" + final + "\n```\nDone.", "", "db_01"},
		{`I called list_tables("db_02"), and it was wrong. ` + final, "", "db_01"},
		{`{"selected_database": "db_05"} No, rather ` + final + ` not {"sql": "x"}`, "", "db_01"},
		{`Checked with run_sql: ` + final, "", "db_01"},
		{final + ` but first list_tables("db_02")`, "list_tables(db_02,)", "db_01"},
		{`{"database": "db_01", "sql": "SELECT 1"}`, "", ""},
		{`{"name": "drop_all", "arguments": {"database": "db_01"}}`, "", ""},
	} {
		if calls, answer := readText(c.text); spell(calls) != c.calls || tree.At(answer, "selected_database").Text != c.selected {
			t.Errorf("%s: got %q and the answer %s", c.text, spell(calls), tree.JSON(answer))
		}
	}
}

func TestALongBrokenReplyHasNoCalls(t *testing.T) {
	for _, piece := range []string{`{"a":`, `run_sql("`, `run_sql<parameter=a>`} {
		if calls, _ := readText(strings.Repeat(piece, 1<<15/len(piece))); len(calls) > 0 {
			t.Errorf("%s gave %d calls", piece, len(calls))
		}
	}
}
