package endpoint

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

// quoting is a failure, and what the server said of it, which may repeat the user's text.
type quoting struct{ failure, said string }

func (q *quoting) Error() string { return q.failure + ": " + q.said }

// escaped finds text in a form in which it would not be known again.
var escaped = regexp.MustCompile(`\\[ux]|%[0-9A-Fa-f]{2}|&#`)

// withoutEcho is an error as a result file may hold it. Servers cut and respell
// what they repeat, so five letters in common with the state rule a quote out.
func withoutEcho(err error, body []byte) string {
	q, quotes := errors.AsType[*quoting](err)
	if !quotes {
		return err.Error()
	}
	request, _ := model.ParseValue(body)
	input := tree.At(request, "input")
	if input.Kind == model.Array {
		input = tree.At(input, 0, "content", 0, "data")
	}
	state := string(letters(tree.Text(tree.At(request, "state")) + tree.Text(input) + tree.At(request, "messages", 1, "content").Text))
	said, run := letters(plain.Shorten(q.said, 400)), min(5, utf8.RuneCountInString(state))
	echoes := escaped.MatchString(q.said)
	for i := 0; run > 0 && i+run <= len(said); i++ {
		echoes = echoes || strings.Contains(state, string(said[i:i+run]))
	}
	if echoes {
		return q.failure + " (its text is left out, as it may repeat the input)"
	}
	return q.Error()
}

func letters(text string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(text)), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit) })
}
