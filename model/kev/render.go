package kev

import (
	"strings"

	"gavel/model"
	"gavel/model/internal/pyfmt"
)

// render writes a value as the indented outline that Kev was trained on.
func render(v model.Value) string {
	var text strings.Builder
	outline(&text, v, 0, false)
	return text.String()
}

// outline writes v at a depth. With trim, it leaves out the whitespace that v
// would start with, as upstream does for the items of an array.
func outline(text *strings.Builder, v model.Value, depth int, trim bool) {
	write := func(s string) {
		if trim {
			s = strings.TrimLeftFunc(s, pyfmt.IsSpace)
			trim = s == ""
		}
		text.WriteString(s)
	}
	startLine := func(index int) {
		if index > 0 {
			write("\n")
		}
		write(strings.Repeat("  ", depth))
	}
	switch v.Kind {
	case model.String:
		write(v.Text)
	case model.Number:
		write(pyfmt.Number(v.Text))
	case model.Bool:
		write(map[string]string{"true": "True", "false": "False"}[v.Text])
	case model.Array:
		for i, item := range v.Items {
			startLine(i)
			write("- ")
			outline(text, item, depth+1, true)
		}
	case model.Object:
		for i, field := range v.Fields {
			startLine(i)
			write(field.Key)
			if kind := field.Value.Kind; kind == model.Array || kind == model.Object {
				write(":\n")
			} else {
				write(": ")
			}
			outline(text, field.Value, depth+1, false)
		}
	}
}

func optionText(q model.Question, index int) string {
	option := q.Options[index]
	name := option.Label
	switch q.Type {
	case model.Score:
		return render(option.Description)
	case model.Noul:
		name = []string{"no", "yes"}[index]
	}
	if option.Description.IsBlank() {
		return name
	}
	return name + ": " + render(option.Description)
}

const nameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

// escapeControlTokens writes <|name|> as <¦name¦>, so that no text is read as one of Qwen's
// control tokens. A regular expression is too slow for a megabyte of them.
func escapeControlTokens(text string) string {
	var done strings.Builder
	for {
		before, after, found := strings.Cut(text, "<|")
		if !found {
			return done.String() + text
		}
		done.WriteString(before)
		end := 0
		for end < len(after) && strings.IndexByte(nameCharacters, after[end]) >= 0 {
			end++
		}
		if end > 0 && strings.HasPrefix(after[end:], "|>") {
			done.WriteString("<¦" + after[:end] + "¦>")
			text = after[end+len("|>"):]
		} else {
			done.WriteString("<|")
			text = after
		}
	}
}
