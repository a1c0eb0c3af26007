package dataset

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	delimiters = ",;\t|"
	// maxTitleLines is how far down a header is looked for.
	maxTitleLines = 50
)

type header struct {
	line      int
	delimiter rune
	names     []string
}

func readCSV(text string, wanted columns) (*sheet, error) {
	lines := strings.Split(text, "\n")
	head := findHeader(lines, wanted)
	if head.names == nil {
		return &sheet{}, nil
	}
	textAt, labelAt, err := wanted.find(head.names)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", head.line, err)
	}
	found := &sheet{text: head.names[textAt], label: cellAt(head.names, labelAt), titleLines: countFilled(lines[:head.line-1])}
	body := lines[head.line:]
	reader := newReader(strings.Join(body, "\n"), head.delimiter)
	for {
		cells, line, err := readRow(reader, body)
		line += head.line
		switch {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, fmt.Errorf(`line %d: a quoted cell does not end at a quote and a delimiter; close it, and write a quote inside it as ""`, line)
		case len(cells) == 0 || slices.Equal(cells, head.names):
			continue
		case len(cells) > len(head.names):
			return nil, fmt.Errorf("line %d: %d cells under a header of %d; put text that holds %q in double quotes", line, len(cells), len(head.names), head.delimiter)
		}
		cells = append(cells, make([]string, len(head.names)-len(cells))...)
		for i, name := range head.names {
			found.count(name, cells[i])
		}
		found.rows = append(found.rows, textRow(line, cells[textAt], cellAt(cells, labelAt)))
	}
}

func cellAt(cells []string, index int) string {
	if index == absent {
		return ""
	}
	return cells[index]
}

// findHeader returns the first line that names both columns under some
// delimiter, or else the text alone if that will do. Failing that, the first of
// the widest lines is the one to blame.
func findHeader(lines []string, wanted columns) header {
	var textOnly, widest header
	for i, line := range lines[:min(len(lines), maxTitleLines+1)] {
		for _, delimiter := range delimiters {
			candidate := header{i + 1, delimiter, splitLine(line, delimiter)}
			if wanted.areIn(candidate.names) {
				return candidate
			}
			if wanted.label.optional && textOnly.names == nil && len(wanted.text.matches(candidate.names)) > 0 {
				textOnly = candidate
			}
			if len(candidate.names) > len(widest.names) {
				widest = candidate
			}
		}
	}
	if textOnly.names != nil {
		return textOnly
	}
	return widest
}

// readRow is strict about quoted cells, where leniency would swallow the rows
// below, but lets a quote stand inside an unquoted cell, as in: a 27" screen.
func readRow(reader *csv.Reader, lines []string) (cells []string, line int, err error) {
	cells, err = reader.Read()
	if fault, ok := errors.AsType[*csv.ParseError](err); ok {
		if errors.Is(err, csv.ErrBareQuote) && fault.StartLine == fault.Line {
			return splitLine(lines[fault.Line-1], reader.Comma), fault.Line, nil
		}
		return nil, fault.StartLine, err
	}
	if err != nil {
		return nil, 0, err
	}
	line, _ = reader.FieldPos(0)
	return trimCells(cells), line, nil
}

func splitLine(line string, delimiter rune) []string {
	reader := newReader(line, delimiter)
	reader.LazyQuotes = true
	cells, _ := reader.Read() // Only an empty line fails, and it has no cells.
	return trimCells(cells)
}

func newReader(text string, delimiter rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = delimiter, -1
	reader.TrimLeadingSpace = delimiter != '\t' // It would swallow empty cells between tabs.
	return reader
}

// trimCells drops the padding around cells, and the empty cells that end a row.
func trimCells(cells []string) []string {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func countFilled(lines []string) (n int) {
	for _, line := range lines {
		if strings.Trim(line, delimiters+` "`) != "" {
			n++
		}
	}
	return n
}
