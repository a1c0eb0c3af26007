package dataset

import (
	"fmt"
	"slices"
	"strings"

	"gavel/internal/plain"
)

// columns finds the text and the label among a header's or an object's names.
type columns struct{ text, label column }

type column struct {
	role, flag string
	// names are the accepted ones. fallback counts only where none is present.
	names    []string
	fallback string
	// optional lets the column be absent.
	optional bool
}

// absent is the index of an optional column that is not there.
const absent = -1

func newColumns(options Options, questionID string) columns {
	c := columns{
		text: column{role: "text", flag: "--text-column",
			names: []string{"state", "text", "question", "input", "query", "prompt", "message", "utterance"}},
		label: column{role: "label", flag: "--label-column", fallback: questionID, optional: options.LabelsOptional && options.LabelColumn == "",
			names: []string{"label", "answer", "expected", "class", "category", "intent"}},
	}
	if options.TextColumn != "" {
		c.text.names = []string{options.TextColumn}
	}
	if options.LabelColumn != "" {
		c.label.names, c.label.fallback = []string{options.LabelColumn}, ""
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
		return 0, fmt.Errorf("both %q and %q could hold the %s; rename one, or set %s", header[found[0]], header[found[1]], c.role, c.flag)
	}
}

func (c column) matches(header []string) (found []int) {
	for i, name := range header {
		if slices.ContainsFunc(c.names, func(known string) bool { return columnKey(known) == columnKey(name) }) {
			found = append(found, i)
		}
	}
	if found == nil && c.fallback != "" {
		return column{names: []string{c.fallback}}.matches(header)
	}
	return found
}

var wordJoiners = strings.NewReplacer(" ", "", "_", "", "-", "")

func columnKey(name string) string { return wordJoiners.Replace(fold(name)) }
