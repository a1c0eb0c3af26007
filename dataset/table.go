package dataset

import (
	"slices"
	"strings"
)

// table names the cells of rows, of which the first is the header.
type table struct {
	header []cell
	names  []string
}

func (t *table) record(r Record, cells []cell) Record {
	r.part, r.width = dataPart, len(cells)
	switch {
	case t.header == nil:
		r.part = headerPart
		t.header = slices.Clone(cells)
		t.names = newHeader(r.Line, r.delimiter, cells).names
	case t.isRepeat(cells):
		r.part = headerPart
	}
	r.cells = make([]cell, max(len(t.names), len(trimEnd(cells))))
	copy(r.cells, cells)
	for i, name := range t.names {
		r.cells[i].name = name
	}
	return r
}

// isRepeat finds the header of a concatenated file. One cell alone may as well be a text.
func (t *table) isRepeat(cells []cell) bool {
	same := func(a, b cell) bool { return strings.TrimSpace(a.text) == strings.TrimSpace(b.text) }
	return len(t.names) > 1 && slices.EqualFunc(trimEnd(cells), trimEnd(t.header), same)
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// tableCell has a look without the padding and the line ends that depend on the program which saved it.
func tableCell(text string) cell {
	c := textCell(text)
	if len(strings.TrimSpace(text)) < len(text) || strings.Contains(text, "\r") {
		c.format = func() string { return strings.TrimSpace(lineEnds.Replace(text)) }
	}
	return c
}
