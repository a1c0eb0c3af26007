package ucd

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// NFC returns text in Normalization Form C. It takes its data from x/text but
// not the algorithm, which inserts U+034F after 30 marks in a row and moves or
// composes characters that the library leaves alone.
func NFC(text string) string {
	done := norm.NFC.QuickSpanString(text)
	if done == len(text) {
		return text
	}
	data := loadForms()
	chars := data.decompose(text[done:])
	orderMarks(chars)

	var out strings.Builder
	out.Grow(len(text))
	out.WriteString(text[:done])
	for _, c := range data.compose(chars) {
		out.WriteRune(c.code)
	}
	return out.String()
}

// char is a code point with its canonical combining class, 0 for a starter.
type char struct {
	code  rune
	class uint8
}

type forms struct {
	decomposed map[rune][]char // also holds each mark, as itself
	composed   map[[2]rune]rune
}

// Nothing below these code points decomposes, or joins the character before it.
const (
	firstDecomposing = 0xC0
	firstCombining   = 0x300
)

var loadForms = sync.OnceValue(func() *forms {
	f := &forms{decomposed: map[rune][]char{}, composed: map[[2]rune]rune{}}
	for _, span := range normalizing {
		if span[0] == firstSyllable {
			continue // Hangul would only compose again
		}
		for r := span[0]; r <= span[1]; r++ {
			parts := []rune(norm.NFD.String(string(r)))
			for _, part := range parts {
				f.decomposed[r] = append(f.decomposed[r], char{part, norm.NFD.PropertiesString(string(part)).CCC()})
			}
			if last := len(parts) - 1; last > 0 && norm.NFC.IsNormalString(string(r)) {
				base := []rune(norm.NFC.String(string(parts[:last])))[0]
				f.composed[[2]rune{base, parts[last]}] = r
			}
		}
	}
	return f
})

func (f *forms) decompose(text string) []char {
	chars := make([]char, 0, len(text))
	for _, r := range text {
		if r >= firstDecomposing {
			if parts, ok := f.decomposed[r]; ok {
				chars = append(chars, parts...)
				continue
			}
		}
		chars = append(chars, char{code: r})
	}
	return chars
}

func orderMarks(chars []char) {
	for start := 0; start < len(chars); start++ {
		end := start
		for end < len(chars) && chars[end].class != 0 {
			end++
		}
		if end-start > 1 {
			slices.SortStableFunc(chars[start:end], func(a, b char) int { return cmp.Compare(a.class, b.class) })
		}
		start = end
	}
}

// compose joins, in place, each character to the last starter unless a mark
// between them blocks it.
func (f *forms) compose(chars []char) []char {
	out, starter := chars[:0], -1
	for _, c := range chars {
		last := len(out) - 1
		if starter >= 0 && c.code >= firstCombining && (last == starter || out[last].class < c.class) {
			if joined, ok := f.join(out[starter].code, c.code); ok {
				out[starter].code = joined
				continue
			}
		}
		if c.class == 0 {
			starter = len(out)
		}
		out = append(out, c)
	}
	return out
}

// Hangul syllables compose by arithmetic (The Unicode Standard, section 3.12).
const (
	firstSyllable      = 0xAC00
	firstLead, leads   = 0x1100, 19
	firstVowel, vowels = 0x1161, 21
	noTail, tails      = 0x11A7, 28
)

func (f *forms) join(a, b rune) (rune, bool) {
	lead, vowel := a-firstLead, b-firstVowel
	if 0 <= lead && lead < leads && 0 <= vowel && vowel < vowels {
		return firstSyllable + (lead*vowels+vowel)*tails, true
	}
	syllable, tail := a-firstSyllable, b-noTail
	if 0 <= syllable && syllable < leads*vowels*tails && 0 < tail && tail < tails {
		return a + tail, syllable%tails == 0
	}
	joined, ok := f.composed[[2]rune{a, b}]
	return joined, ok
}
