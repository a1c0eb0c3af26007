package kev

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"
)

func TestEscapingEqualsUpstreamsPattern(t *testing.T) {
	pattern := regexp.MustCompile(`<\|([A-Za-z0-9_]+)\|>`)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`(<\||\|>|[<|>aZ9_é ]){0,24}`).Draw(t, "text")
		if got, want := escapeControlTokens(text), pattern.ReplaceAllString(text, "<¦${1}¦>"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
