package tokenize

import (
	"strings"
	"unicode/utf8"

	"gavel/tokenize/internal/ucd"
)

// splitter calls emit with each piece of text in order, until emit fails.
type splitter func(text string, emit func(string) error) error

const (
	gpt2Pattern      = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	anyContraction   = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	qwenSpaces       = `\s*[\r\n]+|\s+(?!\S)|\s+`
	qwenPattern      = anyContraction + `|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + qwenSpaces
	qwenMarksPattern = anyContraction +
		`|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|` + qwenSpaces
)

// knownSplitters match the usual regexes by hand, in linear time. Their plain
// twin is newRegexSplitter.
var knownSplitters = map[string]splitter{
	gpt2Pattern:      byLength(gpt2Length),
	qwenPattern:      byLength(func(text string) int { return qwenLength(text, ucd.Letter) }),
	qwenMarksPattern: byLength(func(text string) int { return qwenLength(text, ucd.Letter|ucd.Mark) }),
}

// byLength makes a splitter of a function that measures the first piece.
func byLength(length func(string) int) splitter {
	return func(text string, emit func(string) error) error {
		for text != "" {
			n := length(text)
			if err := emit(text[:n]); err != nil {
				return err
			}
			text = text[n:]
		}
		return nil
	}
}

func gpt2Length(text string) int {
	if n := contractionLength(text, func(a, b string) bool { return a == b }); n > 0 {
		return n
	}
	start := leadingBlank(text)
	switch class, _ := ucd.First(text[start:]); class {
	case ucd.Letter, ucd.Number:
		return ucd.Skip(text, start, class)
	case ucd.Mark, ucd.Other:
		return ucd.Skip(text, start, ucd.Mark|ucd.Other)
	}
	return spaceLength(text, ucd.Skip(text, 0, ucd.Space))
}

// qwenLength measures the first piece, where words are made of letters.
func qwenLength(text string, letters ucd.Class) int {
	if n := contractionLength(text, strings.EqualFold); n > 0 {
		return n
	}
	class, size := ucd.First(text)
	if class == ucd.Number {
		return size
	}
	if text[0] != '\r' && text[0] != '\n' {
		end := ucd.Skip(text, size, letters)
		if end > size || class&letters != 0 {
			return end
		}
	}
	start := leadingBlank(text)
	if end := ucd.Skip(text, start, (ucd.Mark|ucd.Other)&^letters); end > start {
		return len(text) - len(strings.TrimLeft(text[end:], "\r\n"))
	}
	end := ucd.Skip(text, 0, ucd.Space)
	if lastBreak := strings.LastIndexAny(text[:end], "\r\n"); lastBreak >= 0 {
		return lastBreak + 1
	}
	return spaceLength(text, end)
}

func contractionLength(text string, equal func(a, b string) bool) int {
	if text[0] != '\'' {
		return 0
	}
	// U+017F, the long s, folds to s and takes two bytes.
	for _, ending := range [...]string{"s", "t", "re", "ve", "m", "ll", "d"} {
		for n := 2; n <= min(3, len(text)); n++ {
			if equal(text[1:n], ending) {
				return n
			}
		}
	}
	return 0
}

// leadingBlank matches ` ?`.
func leadingBlank(text string) int {
	if text[0] == ' ' {
		return 1
	}
	return 0
}

// spaceLength matches `\s+(?!\S)|\s+` on the whitespace text[:end]: a run leaves
// its last character to the word that follows.
func spaceLength(text string, end int) int {
	if _, last := utf8.DecodeLastRuneInString(text[:end]); last < end && end < len(text) {
		return end - last
	}
	return end
}
