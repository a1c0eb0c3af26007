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
	if above, found := head.rowAbove(rows); found {
		err := s.columns.text.missing(above.names)
		return s.fault(above.line, fmt.Errorf("%w; or if this is a title, set --header-line %d", err, head.line))
	}
	for _, row := range rows {
		if row.line > head.line && row.startsWiderTable(head, rows) && s.columns.fit(row.names) > 0 {
			return s.fault(head.line, fmt.Errorf("both %q and, further down, %q could be the header; "+
				"set --header-line to %d or %d", head.summary(), row.summary(), head.line, row.line))
		}
	}
	return nil
}

// rowAbove returns the first row above the header that is as wide as the table, and so may be no title.
func (h header) rowAbove(rows []header) (above header, found bool) {
	if h.isUnderHeading(rows) {
		return above, false
	}
	// The delimiter is not settled either, so a row is compared with the header's line under its own.
	widths := map[rune]int{}
	for _, row := range rows {
		if row.line == h.line {
			widths[row.delimiter] = len(row.names)
		}
	}
	for _, row := range rows {
		width := widths[row.delimiter]
		spansTable := len(h.names) == 1 || width > 1 && len(row.names) >= width
		isFirst := !found || row.line == above.line && len(row.names) > len(above.names)
		if row.line < h.line && row.hasCells() && spansTable && isFirst {
			above, found = row, true
		}
	}
	return above, found
}

// isUnderHeading reports whether only one row is above the header, and a blank one sets it off.
// A blank row below the header too would be the double spacing of a table.
func (h header) isUnderHeading(rows []header) bool {
	var above []header
	for _, row := range rows {
		switch {
		case row.delimiter != h.delimiter:
		case row.line < h.line:
			above = append(above, row)
		case row.line > h.line:
			heading := slices.IndexFunc(above, header.hasCells)
			isSetOff := heading < len(above)-1 && !slices.ContainsFunc(above[heading+1:], header.hasCells)
			return isSetOff && row.hasCells()
		}
	}
	return false
}

// startsWiderTable reports whether this row and a later one have more cells than head.
func (h header) startsWiderTable(head header, rows []header) bool {
	if len(h.names) <= len(head.names) || len(head.names) > 1 && h.delimiter != head.delimiter {
		return false
	}
	return slices.ContainsFunc(rows, func(row header) bool {
		return row.line > h.line && row.delimiter == h.delimiter && len(row.names) > len(head.names)
	})
}

// hasCells is false for a blank row and for a comment.
func (h header) hasCells() bool { return len(h.names) > 0 && !strings.HasPrefix(h.names[0], "# ") }

func (h header) summary() string { return plain.Shorten(strings.Join(h.names, ", "), 60) }
