package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file parses CSV itself. encoding/csv changes the line ends inside a cell, and takes
// a quote in an unquoted cell only by forgiving an unclosed one too, which swallows rows.

const delimiters = ",;\t|"

var (
	errOpenQuote = errors.New(`a quoted cell does not end at a quote and a delimiter; close it and write a quote ` +
		`inside it as "", or set --quotes none if quotes are part of the text`)
	errTwoQuotings = errors.New("a quote here could enclose a cell, or be part of the text; " +
		"set --quotes csv for the first, or --quotes none for the second")
)

// csvReader reads rows under one delimiter.
type csvReader struct {
	*lines
	delimiter rune
	quotes    bool
}

func (s *Source) scanCSV(visit func(Record) error) error {
	reader := csvReader{lines: s.lines(), quotes: s.options.Quotes != noQuotes}
	top := reader.topRows(s.options.headerLines())
	head := s.findHeader(top)
	if err := cmp.Or(reader.err, s.checkHeader(head, top)); err != nil {
		return err
	}
	reader.delimiter = head.delimiter
	if len(head.names) == 1 && extension(s.Name) == ".tsv" {
		reader.delimiter = '\t' // A single column shows none.
	}

	var table table
	fenced := false
	for {
		next, found := reader.peek(0)
		if !found {
			return reader.err
		}
		r := Record{Line: reader.taken + 1, part: fillerPart, delimiter: reader.delimiter}
		text, lineCount := next.clean(), 1
		switch {
		case r.Line < head.line || head.names == nil:
			fenced = fenced || isFence(text)
			if strings.Trim(text, delimiters+` "`) != "" && !isFence(text) {
				r.part = titlePart
			}
		case text == "" && len(table.names) == 1 && strings.ContainsAny(next.end, "\r\n"):
			// Under a single column, an empty line is how a spreadsheet writes an empty cell.
			r = table.record(r, []cell{textCell("")})
		case strings.TrimSpace(text) == "" && !strings.ContainsRune(text, reader.delimiter), fenced && isFence(text):
		default:
			cells, n, err := reader.checkedRow(table.header)
			if err != nil {
				return err
			}
			r, lineCount = table.record(r, cells), n
		}
		taken := reader.take(lineCount)
		r.text, r.end = taken.text, taken.end
		if err := visit(r); err != nil {
			return err
		}
	}
}

// isFence finds the edges of a file that was pasted from Markdown.
func isFence(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "```") && !strings.ContainsAny(text, delimiters)
}

// topRows reads the rows that start on the first lines, under each delimiter, in the order of the lines.
func (c csvReader) topRows(lineCount int) (rows []header) {
	for _, c.delimiter = range delimiters {
		for at := 0; at < lineCount; {
			first, found := c.peek(at)
			if !found {
				break
			}
			cells, n, err := c.row(at)
			if err != nil {
				cells, n = c.literalRow(at), 1 // A title may have any quotes.
			}
			// Excel's hint of the delimiter is no row.
			if !isFence(first.clean()) && !strings.HasPrefix(first.clean(), "sep=") {
				rows = append(rows, newHeader(at+1, c.delimiter, cells))
			}
			at += n
		}
	}
	slices.SortStableFunc(rows, func(a, b header) int { return a.line - b.line })
	return rows
}

// checkedRow returns the next row and the number of its lines, if it fits under the header in one way only.
func (c csvReader) checkedRow(header []cell) (cells []cell, lineCount int, err error) {
	cells, lineCount, err = c.row(0)
	filled, named := len(trimEnd(cells)), len(trimEnd(header))
	switch {
	case err != nil && c.err != nil:
		return nil, 0, c.err
	case err != nil || header == nil:
	case c.source.options.Quotes == "" && c.fitsWithoutQuotes(len(header), len(cells), lineCount):
		err = errTwoQuotings
	case filled > named && len(cells) > len(header):
		err = fmt.Errorf("%d cells under a header of %d; put text that holds %q in double quotes",
			filled, named, c.delimiter)
	}
	if err != nil {
		return nil, 0, c.source.fault(c.taken+1, err)
	}
	return cells, lineCount, nil
}

// fitsWithoutQuotes reports whether the next row's lines are whole rows if their quotes are text.
// Spreadsheets quote between tabs and bars, but databases and scripts mostly do not.
func (c csvReader) fitsWithoutQuotes(width, cellCount, lineCount int) bool {
	if c.delimiter != '\t' && c.delimiter != '|' || lineCount == 1 && cellCount == width {
		return false
	}
	wholeRows := 0
	for at := range lineCount {
		if len(c.literalRow(at)) == width {
			wholeRows++
		}
	}
	return wholeRows > 1 || wholeRows == 1 && cellCount != width
}

func (c csvReader) literalRow(at int) []cell {
	c.quotes = false
	cells, _, _ := c.row(at) // A row that is too wide has none.
	return cells
}

// row parses the row that starts on the line that lies at ahead, and counts its lines.
// A quote that does not start its cell is text, as in: a 27" screen.
func (c csvReader) row(at int) (cells []cell, lineCount int, err error) {
	rest, last := c.ahead[at].clean(), at
	for more := true; more; {
		if len(cells) == maxRowCells {
			return nil, 0, errWideRow
		}
		opened, isQuoted := strings.CutPrefix(c.trimPadding(rest), `"`)
		var text string
		if !isQuoted || !c.quotes {
			text, rest, more = strings.Cut(rest, string(c.delimiter))
			cells = append(cells, tableCell(text))
			continue
		}
		text, rest, last, err = c.quoted(opened, last)
		if err != nil {
			return nil, 0, err
		}
		rest, more = strings.CutPrefix(c.trimPadding(rest), string(c.delimiter))
		if !more && rest != "" {
			return nil, 0, errOpenQuote
		}
		cells = append(cells, tableCell(text))
	}
	return cells, last - at + 1, nil
}

func (c csvReader) trimPadding(text string) string {
	if c.delimiter == '\t' {
		return text
	}
	return strings.TrimLeft(text, " \t")
}

// quoted reads on from an opening quote on the line at. It returns the cell's text,
// what follows the closing quote, and the line that has it.
func (c csvReader) quoted(opened string, at int) (text, rest string, last int, err error) {
	// Empty lines take memory too.
	const lineBytes = 32
	var out strings.Builder
	rest, last = opened, at
	for out.Len()+(last-at)*lineBytes <= maxRowBytes {
		before, after, found := strings.Cut(rest, `"`)
		out.WriteString(before)
		switch {
		case found && strings.HasPrefix(after, `"`):
			out.WriteByte('"')
			rest = after[1:]
		case found:
			return out.String(), after, last, nil
		default:
			out.WriteString(c.ahead[last].end)
			last++
			next, found := c.peek(last)
			if !found {
				return "", "", 0, errOpenQuote
			}
			rest = next.text
		}
	}
	return "", "", 0, errLongRow
}
