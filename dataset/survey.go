package dataset

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"gavel/internal/plain"
	"gavel/model"
)

// Survey is what a first reading found.
type Survey struct {
	Rows int
	// Note tells the user how the file was read.
	Note string

	source *Source
	// columns are in the order in which they first came, and keys finds those of JSON objects.
	columns []typedColumn
	keys    map[string]int
	// width is that of a table's widest row, and delimiter a CSV file's.
	width     int
	delimiter rune
	// unknown and tooLong are the first faults that stop any conversion, and one to a sheet.
	unknown, tooLong error
}

// typedColumn is what a column's values have in common.
type typedColumn struct {
	name string
	// kind is that of the values which are not null, unless they are mixed.
	kind  model.Kind
	mixed bool
	// These say that some number would change in that type.
	beyondInt64, beyondFloat64 bool
}

// Survey visits every row as [Source.Rows] does, and refuses a file whose text could be in another column.
func (s *Source) Survey(visit func(Row) error) (*Survey, error) {
	p := s.newPass(nil)
	survey := &Survey{source: s, keys: map[string]int{}}
	err := p.checkedRows(func(row Row) error {
		survey.add(row.Record)
		return visit(row)
	})
	if err != nil {
		return nil, err
	}
	if p.text == nil {
		return nil, fmt.Errorf("%s is empty; add a header and rows with a text", s.Name)
	}
	for i, c := range p.first.cells {
		survey.columnOf(i, c.name)
	}
	survey.Rows = p.counts[dataPart]
	survey.Note = p.note(plain.Count(survey.Rows)+" rows", "")
	survey.width, survey.delimiter = p.width, p.first.delimiter
	return survey, nil
}

func (s *Survey) add(r Record) {
	for i, c := range r.cells {
		at := s.columnOf(i, c.name)
		s.columns[at].add(c)
		if c.unknown != nil && s.unknown == nil {
			s.unknown = s.source.fault(r.Line, c.unknown)
		}
		if s.tooLong == nil && !fitsSheet(c) {
			s.tooLong = s.source.fault(r.Line, errLongCell)
		}
	}
}

// columnOf returns the column of a row's cell, which it adds if it is new.
func (s *Survey) columnOf(index int, name string) int {
	if s.source.Format == JSONL {
		if _, found := s.keys[name]; !found {
			s.keys[name] = len(s.columns)
		}
		index = s.keys[name]
	}
	if index == len(s.columns) {
		s.columns = append(s.columns, typedColumn{name: name})
	}
	return index
}

func (t *typedColumn) add(c cell) {
	if c.kind == model.Null {
		return
	}
	t.kind = cmp.Or(t.kind, c.kind)
	t.mixed = t.mixed || t.kind != c.kind
	if c.kind == model.Number {
		_, err := strconv.ParseInt(c.text, 10, 64)
		t.beyondInt64 = t.beyondInt64 || err != nil
		t.beyondFloat64 = t.beyondFloat64 || !fitsFloat64(c.text)
	}
}

// fitsFloat64 reports whether a number's digits come back from a float64.
func fitsFloat64(literal string) bool {
	number, err := strconv.ParseFloat(literal, 64)
	return err == nil && significantDigits(literal) == significantDigits(strconv.FormatFloat(number, 'e', -1, 64))
}

func significantDigits(literal string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(literal), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
