// Package language tells English text from the rest. It never names another
// language, and it says so when it cannot tell.
package language

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Verdict is what Detect found.
type Verdict string

// The verdicts.
const (
	English       Verdict = "english"
	OtherScript   Verdict = "other_script"
	OtherLanguage Verdict = "other_language"
	Undecided     Verdict = "undecided"
)

// Detect is English only if every text that has words clearly is. A single foreign text
// decides, since a multilingual model reads English too. URLs, addresses, paths and
// identifiers are not read.
func Detect(texts []string) Verdict {
	var english, unclear bool
	for _, text := range texts {
		var whole tally
		for line := range strings.Lines(text) {
			if verdict := whole.readLine(line); verdict != Undecided {
				return verdict
			}
		}
		if verdict := whole.foreignVerdict(); verdict != Undecided {
			return verdict
		}
		if whole.isEnglish() {
			english = true
		} else if whole.words > 0 || whole.otherLetters > 1 {
			unclear = true
		}
	}
	if english && !unclear {
		return English
	}
	return Undecided
}

func (t *tally) isEnglish() bool {
	// Function words are over a third of English prose, and fewer in notes and records.
	prose := t.words >= 3 && t.english > 0 && t.english*6 >= t.words-t.shared
	// A heading may have none, so there most of the words must be known.
	heading := t.english+t.everyday > 0 && (t.english+t.everyday)*2 > t.words-t.shared-t.names
	return (prose || heading) && t.foreign*2 <= t.english && t.strange == 0
}

// tally counts the evidence in some text.
type tally struct {
	words, english, everyday, foreign, shared, names int
	// strange counts the sentences with no sign of English.
	strange                    int
	latinLetters, otherLetters int
}

func (t *tally) add(more tally) {
	t.words += more.words
	t.english += more.english
	t.everyday += more.everyday
	t.names += more.names
	t.strange += more.strange
	t.foreign += more.foreign
	t.shared += more.shared
	t.latinLetters += more.latinLetters
	t.otherLetters += more.otherLetters
}

// readLine adds a line's sentences, and stops with a verdict at one that is not English.
func (t *tally) readLine(line string) Verdict {
	var sentence tally
	end := func() Verdict {
		verdict := sentence.foreignVerdict()
		if sentence.english+sentence.everyday == 0 && sentence.words-sentence.shared-sentence.names >= 3 {
			sentence.strange++
		}
		t.add(sentence)
		sentence = tally{}
		return verdict
	}
	for field := range strings.FieldsSeq(line) {
		sentence.readField(field)
		if strings.ContainsAny(field[len(field)-1:], ".!?") {
			if verdict := end(); verdict != Undecided {
				return verdict
			}
		}
	}
	return end()
}

// readField adds the text between two spaces.
func (t *tally) readField(field string) {
	other := 0
	for _, r := range field {
		if r >= utf8.RuneSelf && unicode.IsLetter(r) && !unicode.In(r, unicode.Latin, unicode.Common) {
			other++
		}
	}
	core := strings.TrimFunc(field, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if isAddress(core) {
		// Scripts without spaces run straight on into an address, so their letters
		// count unless it starts with a scheme.
		if scheme, _, found := strings.Cut(core, "://"); !found || len(scheme) != utf8.RuneCountInString(scheme) {
			t.otherLetters += other
		}
		return
	}
	t.otherLetters += other
	isSeparator := func(r rune) bool { return !unicode.In(r, unicode.Latin, unicode.Mn) && r != '\'' && r != '’' }
	for word := range strings.FieldsFuncSeq(core, isSeparator) {
		t.readWord(word)
	}
}

// isAddress spots URLs, mail and host names, paths, and codes such as ORD-1234 or user_id.
func isAddress(core string) bool { return strings.ContainsAny(core, `@/\._=0123456789`) }

func (t *tally) readWord(word string) {
	lower := strings.ReplaceAll(strings.ToLower(word), "’", "'")
	letters := utf8.RuneCountInString(lower)
	t.latinLetters += letters
	first, _ := utf8.DecodeRuneInString(word)
	// A capital marks a name, such as José, except at the start of a sentence.
	isName := unicode.IsUpper(first) && t.words > 0
	switch {
	case englishWords[lower]:
		t.english++
	case foreignWords[lower], len(lower) > letters && !isName:
		t.foreign++
	case sharedWords[lower]:
		t.shared++
	case isEveryday(lower):
		t.everyday++
	case isName:
		t.names++
	}
	t.words++
}

func (t *tally) foreignVerdict() Verdict {
	switch {
	// A lone letter is a symbol, such as the Ω of a resistor.
	case t.otherLetters >= 2 && t.otherLetters*5 >= t.latinLetters+t.otherLetters:
		return OtherScript
	case t.foreign >= 2 && t.foreign > t.english:
		return OtherLanguage
	}
	return Undecided
}
