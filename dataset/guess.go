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

// guessRows is how many rows are enough to tell sentences from codes.
const guessRows = 10_000

// guess gathers what would show that a text column, found by its name, is the wrong one.
type guess struct {
	rows  int
	words map[string]int
	// structured says that a state is an object or an array.
	structured bool
}

// rivals often hold the text, but as often something else, so they are never taken unasked.
var rivals = column{names: []string{"body", "content", "description", "comment", "review"}}

// add counts a row's words by column. Dates and codes are none, and a script
// without spaces has about one to two letters.
func (g *guess) add(row Row) {
	if g.rows == guessRows {
		return
	}
	if g.rows++; g.words == nil {
		g.words = map[string]int{}
	}
	g.structured = g.structured || len(row.State) > 0 && row.State[0] != '"'
	for _, cell := range row.Cells.Fields {
		if cell.Value.Kind != model.String {
			continue
		}
		for word := range strings.FieldsSeq(cell.Value.Text) {
			if strings.ContainsFunc(word, func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) }) {
				g.words[cell.Key] += utf8.RuneCountInString(word) / 2
			} else if strings.ContainsFunc(word, unicode.IsLetter) {
				g.words[cell.Key]++
			}
		}
	}
}

// rival returns a column that is as likely to be the text: by its name, or because
// it has sentences where the chosen one has a word or two.
func (g *guess) rival(text string, labels []string) (name string, found bool) {
	mean := func(name string) float64 { return float64(g.words[name]) / float64(g.rows) }
	others := slices.DeleteFunc(slices.Collect(maps.Keys(g.words)), func(name string) bool { return name == text || slices.Contains(labels, name) })
	slices.SortFunc(others, func(a, b string) int { return cmp.Or(g.words[b]-g.words[a], strings.Compare(a, b)) })
	for _, other := range others {
		named := len(rivals.matches([]string{other})) > 0 && g.words[other] > 0
		if named || mean(text) < 3 && mean(other) >= max(3, 2*mean(text)) {
			return other, !g.structured
		}
	}
	return "", false
}
