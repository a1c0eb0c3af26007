package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"gavel/internal/plain"
)

// columns finds the text and the label among a header's or an object's names.
type columns struct{ text, label column }

type column struct {
	role, flag string
	// names are the accepted ones.
	names []string
	// optional lets the column be absent.
	optional bool
}

// absent is the index of an optional column that is not there.
const absent = -1

func newColumns(options Options, questionID string) columns {
	c := columns{
		text: column{role: "text", flag: "--text-column",
			names: []string{"state", "text", "question", "input", "query", "prompt", "message", "utterance"}},
		label: column{role: "label", flag: "--label-column", optional: options.LabelsOptional && options.LabelColumn == "",
			names: []string{"label", "answer", "expected", "class", "category", "intent"}},
	}
	if len(c.text.matches([]string{questionID})) == 0 {
		c.label.names = append(c.label.names, questionID)
	}
	if options.TextColumn != "" {
		c.text.names = []string{options.TextColumn}
	}
	if options.LabelColumn != "" {
		c.label.names = []string{options.LabelColumn}
	}
	return c
}

// areIn reports whether header names both columns, if perhaps ambiguously.
func (c columns) areIn(header []string) bool {
	return len(c.text.matches(header)) > 0 && len(c.label.matches(header)) > 0
}

func (c columns) find(header []string) (text, label int, err error) {
	if text, err = c.text.find(header); err != nil {
		return 0, 0, err
	}
	if label, err = c.label.find(header); err != nil {
		return 0, 0, err
	}
	if text == label {
		return 0, 0, fmt.Errorf("%q would be both the text and the label; set %s and %s", header[text], c.text.flag, c.label.flag)
	}
	return text, label, nil
}

func (c column) find(header []string) (int, error) {
	switch found := c.matches(header); len(found) {
	case 1:
		return found[0], nil
	case 0:
		if c.optional {
			return absent, nil
		}
		return 0, fmt.Errorf("no %s column among %q; call it %q, or set %s",
			c.role, plain.Shorten(strings.Join(header, ", "), 120), c.names[0], c.flag)
	default:
		return 0, c.either(header[found[0]], header[found[1]])
	}
}

func (c column) either(one, other string) error {
	return fmt.Errorf("both %q and %q could hold the %s; rename one, or set %s", one, other, c.role, c.flag)
}

// rivals often hold the text, but as often something else, so they are never taken unasked.
var rivals = column{names: []string{"body", "content", "description", "comment", "review"}}

// checkGuess refuses a text column that was found by its name, if another is as
// likely: by its name, or because it has sentences where this one has a word or two.
func (c columns) checkGuess(s *sheet) error {
	mean := func(name string) float64 { return float64(s.words[name]) / float64(len(s.rows)) }
	others := slices.DeleteFunc(slices.Collect(maps.Keys(s.words)), func(name string) bool { return name == s.text || name == s.label })
	slices.SortFunc(others, func(a, b string) int { return cmp.Or(s.words[b]-s.words[a], strings.Compare(a, b)) })
	for _, other := range others {
		named := len(rivals.matches([]string{other})) > 0 && s.words[other] > 0
		if named || mean(s.text) < 3 && mean(other) >= max(3, 2*mean(s.text)) {
			return c.text.either(s.text, other)
		}
	}
	return nil
}

// count adds a cell's words to its column's. Dates and codes are none, and a
// script without spaces has about one to two letters.
func (s *sheet) count(name, cell string) {
	if s.words == nil {
		s.words = map[string]int{}
	}
	for word := range strings.FieldsSeq(cell) {
		if strings.ContainsFunc(word, func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) }) {
			s.words[name] += utf8.RuneCountInString(word) / 2
		} else if strings.ContainsFunc(word, unicode.IsLetter) {
			s.words[name]++
		}
	}
}

func (c column) matches(header []string) (found []int) {
	for i, name := range header {
		if slices.ContainsFunc(c.names, func(known string) bool { return columnKey(known) == columnKey(name) }) {
			found = append(found, i)
		}
	}
	return found
}

var wordJoiners = strings.NewReplacer(" ", "", "_", "", "-", "")

func columnKey(name string) string { return wordJoiners.Replace(fold(name)) }
