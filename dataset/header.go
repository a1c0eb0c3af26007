package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gavel/internal/plain"
)

// maxTitleLines is how far down a header is looked for.
const maxTitleLines = 50

// header is a row that may name the columns of a CSV file or a sheet.
type header struct {
	line      int
	delimiter rune
	// names end at the last that is not empty.
	names []string
}

func newHeader(line int, delimiter rune, cells []cell) header {
	h := header{line: line, delimiter: delimiter}
	for _, c := range trimEnd(cells) {
		h.names = append(h.names, c.look())
	}
	return h
}

// headerLines is how many lines may have to be read to reach the header.
func (o Options) headerLines() int { return max(maxTitleLines+1, int(o.HeaderLine)) }

// findHeader returns the first row that names the text, under the delimiter that suits it best.
// Failing that, the first of the widest rows is the one to blame.
func (s *Source) findHeader(rows []header) header {
	best, bestFit := header{delimiter: ','}, 0
	for _, row := range rows {
		if s.options.HeaderLine != 0 && row.line != int(s.options.HeaderLine) || bestFit > 0 && row.line > best.line {
			continue
		}
		fit := s.columns.fit(row.names)
		if fit > bestFit || fit == bestFit && len(row.names) > len(best.names) {
			best, bestFit = row, fit
		}
	}
	return best
}

// checkHeader refuses a header if another of the rows fits the table as well. A word
// such as "text" in a cell would otherwise make a title of all the rows above it.
func (s *Source) checkHeader(head header, rows []header) error {
	if s.options.HeaderLine != 0 && head.names == nil {
		return s.fault(int(s.options.HeaderLine), errors.New("no columns are named here; correct --header-line"))
	}
	if s.options.HeaderLine != 0 || s.columns.fit(head.names) == 0 {
		return nil
	}
	// The delimiter is not settled either, so a row is compared with the header's line under its own.
	widths := map[rune]int{}
	for _, row := range rows {
		if row.line == head.line {
			widths[row.delimiter] = len(row.names)
		}
	}
	oneColumn := len(head.names) == 1
	var above header
	for _, row := range rows {
		width := widths[row.delimiter]
		spansTable := row.filled() > 1 && width > 1 && len(row.names) >= width
		isFirst := above.names == nil || row.line == above.line && len(row.names) > len(above.names)
		if row.line < head.line && isFirst && (spansTable || oneColumn) {
			above = row
		}
	}
	if above.names != nil {
		err := s.columns.text.missing(above.names)
		return s.fault(above.line, fmt.Errorf("%w; or if this is a title, set --header-line %d", err, head.line))
	}
	for _, row := range rows {
		isWider := len(row.names) > len(head.names) && (oneColumn || row.delimiter == head.delimiter)
		if row.line > head.line && isWider && s.columns.fit(row.names) > 0 {
			return s.fault(head.line, fmt.Errorf("both %q and, further down, %q could be the header; "+
				"set --header-line to %d or %d", head.summary(), row.summary(), head.line, row.line))
		}
	}
	return nil
}

func (h header) filled() int {
	return len(slices.DeleteFunc(slices.Clone(h.names), func(name string) bool { return name == "" }))
}

func (h header) summary() string { return plain.Shorten(strings.Join(h.names, ", "), 60) }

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
