package tokenize

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2"

	"gavel/tokenize/internal/ucd"
)

// portableSyntax matches the start of a pattern for as long as regexp2 and
// Oniguruma, the library's engine, read it alike. They differ on anchors, flags,
// nested classes, \w, \b and more.
var portableSyntax = func() *regexp.Regexp {
	const (
		escape = `\\[sSdDrnt[:punct:]]|\\[pP]\{[LMNPSZ][a-z]?\}`
		class  = `\[(?:` + escape + `|&?[^\\\[\]&])+\]`
		group  = `\(\?[:=!]|\)`
		repeat = `\{\d+,\d*\}`
	)
	return regexp.MustCompile(`^(?:` + escape + `|` + class + `|` + group + `|` + repeat + `|[^\\\[\](){}^$])*`)
}()

// standIn returns a character whose category in Go is that of r in the library.
func standIn(r rune) rune {
	switch {
	case !ucd.Assigned(r):
		return '\uFFFF'
	case r == '\u0295': // lower case until Unicode 17
		return '\u0296'
	}
	return r
}

// newRegexSplitter cuts text before and after each match of pattern.
func newRegexSplitter(pattern string) (splitter, error) {
	// regexp2 ignores case by lowering, which misses the long s.
	source := strings.ReplaceAll(pattern, anyContraction, `(?:'[sSſ]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])`)
	if rest := source[len(portableSyntax.FindString(source)):]; rest != "" {
		return nil, unsupported("the syntax at %.12q in Split's regex", rest)
	}
	regex, err := regexp2.Compile(source, regexp2.None)
	if err != nil {
		return nil, unsupported("Split's regex %q", pattern)
	}
	return func(text string, emit func(string) error) error {
		runes := make([]rune, 0, len(text))
		for _, r := range text {
			runes = append(runes, standIn(r))
		}
		var cuts []int
		match, err := regex.FindRunesMatch(runes)
		for ; match != nil; match, err = regex.FindNextMatch(match) {
			cuts = append(cuts, match.Index, match.Index+match.Length)
		}
		if err != nil {
			return err
		}
		return emitPieces(text, append(cuts, len(runes)), emit)
	}, nil
}

// emitPieces emits the pieces between cuts, which count characters, not bytes.
func emitPieces(text string, cuts []int, emit func(string) error) error {
	position := 0
	for _, cut := range cuts {
		n := 0
		for ; position < cut; position++ {
			_, size := utf8.DecodeRuneInString(text[n:])
			n += size
		}
		if n == 0 {
			continue
		}
		if err := emit(text[:n]); err != nil {
			return err
		}
		text = text[n:]
	}
	return nil
}
