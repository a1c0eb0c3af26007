package dataset

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

const delimiters = ",;\t|"

var errOpenQuote = errors.New(`a quoted cell does not end at a quote and a delimiter; close it, and write a quote inside it as ""`)

func (s *Source) scanCSV(visit func(Record) error) error {
	lines := s.lines()
	top := lines.peek(maxTitleLines + 1)
	if lines.err != nil && !errors.Is(lines.err, io.EOF) {
		return lines.err
	}
	head := s.columns.findHeader(headerCandidates(top))
	if len(head.names) == 1 && isTSV(s.Name) {
		head.delimiter = '\t' // A single column shows none.
	}
	fenced := slices.ContainsFunc(top[:head.above], func(l line) bool { return isFence(l.clean()) })
	reader, table := newReader(lines, head.delimiter), table{}
	for len(lines.peek(1)) > 0 {
		next := lines.ahead[0]
		r := Record{Line: lines.number + 1, part: fillerPart, text: next.text, end: next.end, delimiter: head.delimiter}
		switch text := next.clean(); {
		case lines.number < head.above || head.names == nil:
			if strings.Trim(text, delimiters+` "`) != "" && !isFence(text) {
				r.part = titlePart
			}
			_, _ = lines.next() // It has been peeked at.
		case strings.TrimSpace(text) == "" && !strings.ContainsRune(text, head.delimiter), fenced && isFence(text):
			// Under a single column, an empty line is how a spreadsheet writes an empty cell.
			if text == "" && len(table.names) == 1 && strings.ContainsAny(next.end, "\r\n") {
				r = table.record(r, []string{""})
			}
			_, _ = lines.next()
		default:
			cells, err := readRow(reader, lines, &r)
			if err != nil {
				return err
			}
			if n := len(trimEnd(cells)); table.names != nil && n > len(trimEnd(table.names)) && len(cells) > len(table.names) {
				return s.fault(r.Line, fmt.Errorf("%d cells under a header of %d; put text that holds %q in double quotes", n, len(trimEnd(table.names)), head.delimiter))
			}
			r = table.record(r, cells)
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	if errors.Is(lines.err, io.EOF) {
		return nil
	}
	return lines.err
}

func isTSV(path string) bool { return strings.EqualFold(filepath.Ext(path), ".tsv") }

// isFence finds the edges of a file that was pasted from Markdown.
func isFence(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "```") && !strings.ContainsAny(text, delimiters)
}

// headerCandidates reads the row that starts on each line, under each delimiter.
func headerCandidates(top []line) (candidates []header) {
	var joined strings.Builder
	for _, l := range top {
		joined.WriteString(l.clean() + "\n")
	}
	rest := joined.String()
	for i, l := range top {
		for _, delimiter := range delimiters {
			names, err := newReader(strings.NewReader(rest), delimiter).Read()
			if err != nil || l.clean() == "" {
				names = splitLine(l.clean(), delimiter)
			}
			candidates = append(candidates, header{i, delimiter, trimEnd(trimCells(names))})
		}
		rest = rest[len(l.clean())+1:]
	}
	return candidates
}

// readRow is strict about quoted cells, where leniency would swallow the rows
// below, but lets a quote stand inside an unquoted cell, as in: a 27" screen.
func readRow(reader *csv.Reader, lines *lines, r *Record) ([]string, error) {
	lines.taken.Reset()
	cells, err := reader.Read()
	r.end = lines.last.end
	r.text = strings.TrimSuffix(lines.taken.String(), r.end)
	if errors.Is(err, csv.ErrBareQuote) && lines.number == r.Line {
		// One more cell shows whether the line's last quote was closed.
		if cells = splitLine(lines.last.clean()+string(reader.Comma), reader.Comma); cells[len(cells)-1] == "" {
			return trimCells(cells[:len(cells)-1]), nil
		}
	}
	switch _, malformed := errors.AsType[*csv.ParseError](err); {
	case malformed:
		return nil, lines.source.fault(r.Line, errOpenQuote)
	case errors.Is(err, errLongRow) && lines.err == nil:
		return nil, lines.source.fault(r.Line, err)
	}
	return trimCells(cells), err
}

func splitLine(line string, delimiter rune) []string {
	reader := newReader(strings.NewReader(line), delimiter)
	reader.LazyQuotes = true
	cells, _ := reader.Read() // Only an empty line fails, and it has no cells.
	return cells
}

func newReader(text io.Reader, delimiter rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord = delimiter, -1
	reader.TrimLeadingSpace = delimiter != '\t' // It would swallow empty cells between tabs.
	return reader
}
