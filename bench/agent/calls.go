package agent

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gavel/model"
	"gavel/model/tree"
)

// call is a model's wish to use a tool.
type call struct {
	// id is empty if it was written as text.
	id, tool  string
	arguments model.Value
	// fault, when set, is why it is not run.
	fault string
}

// nativeCalls also returns the message as it must be sent back: whole, since providers
// sign their reasoning, but with the ids and the valid arguments that servers insist on.
func nativeCalls(message model.Value, turn int) (model.Value, []call) {
	var calls []call
	list := tree.At(message, "tool_calls")
	list.Items = slices.Clone(list.Items)
	if len(list.Items) == 0 {
		return tree.Without(message, "tool_calls"), nil
	}
	for i, item := range list.Items {
		function := tree.At(item, "function")
		c := call{
			id:   cmp.Or(tree.At(item, "id").Text, fmt.Sprintf("call_%d_%d", turn, i+1)),
			tool: tree.At(function, "name").Text, arguments: asObject(tree.At(function, "arguments")),
		}
		function = tree.With(function, "arguments", string(tree.JSON(c.arguments)))
		list.Items[i] = tree.With(tree.With(item, "id", c.id), "function", function)
		calls = append(calls, c)
	}
	return tree.With(message, "tool_calls", list), calls
}

// asObject takes an object or its text. Anything else is an empty one.
func asObject(v model.Value) model.Value {
	if v.Kind == model.String {
		v, _ = model.ParseValue([]byte(v.Text))
	}
	if v.Kind != model.Object {
		return tree.Of()
	}
	return v
}

var (
	// landmark is where a call or an answer may start.
	landmark = regexp.MustCompile(`\{\s*"|(?:list_tables|describe_table|run_sql)\b`)
	// beforeJSON is what chat templates and ReAct put between a tool's name and its arguments.
	beforeJSON = regexp.MustCompile("^(?:[\\s>:(]|\\d|\\[ARGS\\]|<[|｜][^<>]{1,40}[|｜]>|```|json|Action Input)*\\{")
	// tagged opens an argument as Qwen, Claude or GLM write it.
	tagged = regexp.MustCompile(`^["'>\s]*(?:<parameter=(\w+)>|` +
		`<parameter name="(\w+)"[^<>]*>|<arg_key>(\w+)</arg_key>\s*<arg_value>)`)
	// pythonic is an argument of a call in Python, with what follows it.
	pythonic = regexp.MustCompile(`(?s)^\s*(?:(\w+)\s*[=:]\s*)?` +
		`(?:"""(.*?)"""|'''(.*?)'''|"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')\s*(?:,\s*)?`)
)

// mostFalseStarts keeps the search from taking the square of a reply's length.
const mostFalseStarts = 200

// readText finds the calls that a model wrote as text, and its answer. Calls before
// an answer only tell how it was found, and are left out.
func readText(text string) (calls []call, answer model.Value) {
	for falseStarts := 0; falseStarts < mostFalseStarts; {
		at := landmark.FindStringIndex(text)
		if at == nil {
			break
		}
		if t, isTool := findTool(text[at[0]:at[1]]); isTool {
			arguments, rest := argumentsAfter(t, text[at[1]:])
			text = rest
			if len(arguments.Fields) > 0 {
				calls = append(calls, call{tool: t.name, arguments: arguments})
			} else {
				falseStarts++
			}
			continue
		}
		object, rest, ok := leadingJSON(text[at[0]:])
		has := func(v model.Value, key string) bool { return tree.At(v, key).Kind != model.Null }
		found := callsIn(object)
		switch {
		case !ok:
			falseStarts++
			rest = text[at[0]+1:]
		case len(found) > 0:
			calls = append(calls, found...)
		case has(object, "selected_database"), has(object, "sql") && !has(answer, "selected_database"):
			calls, answer = nil, object
		}
		text = rest
	}
	return calls, answer
}

func leadingJSON(text string) (v model.Value, rest string, ok bool) {
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	raw, err := decoder.ReadValue()
	if err != nil {
		return v, text, false
	}
	v, err = model.ParseValue(raw)
	return v, text[decoder.InputOffset():], err == nil
}

// callsIn reads a call that is all JSON, at any depth.
func callsIn(v model.Value) (calls []call) {
	for _, nameKey := range []string{"name", "tool", "tool_name", "function", "action"} {
		t, isTool := findTool(strings.TrimPrefix(tree.At(v, nameKey).Text, "functions."))
		if !isTool {
			continue
		}
		for _, key := range []string{"arguments", "parameters", "args", "input", "tool_input", "action_input"} {
			if arguments := tree.At(v, key); arguments.Kind != model.Null {
				return []call{{tool: t.name, arguments: asObject(arguments)}}
			}
		}
		return []call{{tool: t.name, arguments: v}}
	}
	wrapped := []model.Value{tree.At(v, "function"), tree.At(v, "function_call"), tree.At(v, "tool_call")}
	for _, inner := range append(wrapped, tree.At(v, "tool_calls").Items...) {
		if inner.Kind == model.Object {
			calls = append(calls, callsIn(inner)...)
		}
	}
	return calls
}

// argumentsAfter reads what follows a tool's name. It finds none where the name is only mentioned.
func argumentsAfter(t tool, text string) (arguments model.Value, rest string) {
	if glue := beforeJSON.FindString(text); glue != "" {
		object, rest, ok := leadingJSON(text[len(glue)-1:])
		if ok && tree.At(object, "database").Kind != model.Null {
			return object, rest
		}
	}
	for rest = text; ; {
		match := tagged.FindStringSubmatch(rest)
		if match == nil {
			break
		}
		closing := "</parameter>"
		if match[3] != "" {
			closing = "</arg_value>"
		}
		value, after, closed := strings.Cut(rest[len(match[0]):], closing)
		if !closed {
			break
		}
		arguments = tree.With(arguments, match[1]+match[2]+match[3], strings.TrimSpace(value))
		rest = after
	}
	inside, isCall := strings.CutPrefix(text, "(")
	if !isCall {
		return arguments, rest
	}
	for _, name := range t.parameters {
		if match := pythonic.FindStringSubmatch(inside); match != nil {
			value := unescape(strings.Join(match[2:], ""))
			arguments = tree.With(arguments, cmp.Or(match[1], name), value)
			inside = inside[len(match[0]):]
		}
	}
	if !strings.HasPrefix(inside, ")") {
		return model.Value{}, text
	}
	return arguments, inside
}

var escape = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|[\\nrt"'])`)

// unescape keeps the backslashes that start no escape, as Python does.
func unescape(literal string) string {
	return escape.ReplaceAllStringFunc(literal, func(escaped string) string {
		if text, err := strconv.Unquote(`"` + escaped + `"`); err == nil {
			return text
		}
		return escaped[1:]
	})
}
