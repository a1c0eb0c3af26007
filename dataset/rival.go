package dataset

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"gavel/model"
)

// sampleRows is how many rows are enough to tell sentences from codes.
const sampleRows = 10_000

// wordCounts gathers what would show that a text column, found by its name, is the wrong one.
type wordCounts struct {
	rows     int
	byColumn map[string]int
	// nested says that a text is an object or an array.
	nested bool
}

// rivals often hold the text, but as often something else, so they are never taken unasked.
var rivals = column{names: []string{"body", "content", "description", "comment", "review"}}

func (w *wordCounts) add(row Row, text cell) {
	if w.rows == sampleRows {
		return
	}
	if w.rows == 0 {
		w.byColumn = map[string]int{}
	}
	w.rows++
	w.nested = w.nested || text.isNested()
	for _, c := range row.cells {
		if c.kind == model.String {
			w.byColumn[c.name] += countWords(c.text)
		}
	}
}

// countWords leaves out dates and codes. A script without spaces has a word to about two letters.
func countWords(text string) (count int) {
	isUnspaced := func(r rune) bool {
		return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
	}
	for word := range strings.FieldsSeq(text) {
		if strings.ContainsFunc(word, isUnspaced) {
			count += utf8.RuneCountInString(word) / 2
		} else if strings.ContainsFunc(word, unicode.IsLetter) {
			count++
		}
	}
	return count
}

// rival returns a column that is as likely to be the text: by its name, or because
// it has sentences where the chosen one has a word or two.
func (w *wordCounts) rival(text string, labels []string) (name string, found bool) {
	if w.nested {
		return "", false
	}
	mean := func(name string) float64 { return float64(w.byColumn[name]) / float64(w.rows) }
	mostWordsFirst := func(a, b string) int { return cmp.Or(w.byColumn[b]-w.byColumn[a], strings.Compare(a, b)) }
	for _, other := range slices.SortedFunc(maps.Keys(w.byColumn), mostWordsFirst) {
		if other == text || slices.Contains(labels, other) {
			continue
		}
		byName := rivals.accepts(other) && w.byColumn[other] > 0
		byLength := mean(text) < 3 && mean(other) >= max(3, 2*mean(text))
		if byName || byLength {
			return other, true
		}
	}
	return "", false
}
