package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file and xlsx_*.go read a workbook. excelize's reader takes damaged XML for the end of the rows,
// does not say whether a formula has a result, and unpacks the user's text into temporary files.

// openWorkbook takes the sheet that was named, or else the visible one that has the columns.
func (s *Source) openWorkbook() (*workbook, error) {
	book, err := readWorkbook(s.bytes())
	if err != nil {
		return nil, s.workbookFault(err)
	}
	var names []string
	bestFit, rival := -1, ""
	for _, sheet := range book.sheets {
		names = append(names, sheet.name)
		isWanted := strings.EqualFold(sheet.name, s.options.Sheet) || s.options.Sheet == "" && !sheet.hidden
		if !isWanted {
			continue
		}
		top, err := book.topRows(sheet, s.options.headerLines())
		if err != nil {
			return nil, s.workbookFault(err)
		}
		head := s.findHeader(top)
		fit := s.columns.fit(head.names)
		if fit > bestFit || book.head.names == nil {
			book.sheet, book.head, book.top = sheet, head, top
			bestFit, rival = fit, ""
		} else if fit == bestFit && fit > 0 {
			rival = sheet.name
		}
	}
	switch {
	case bestFit < 0:
		return nil, fmt.Errorf("%s has the sheets %q; name one of them with --sheet", s.Name, names)
	case rival != "":
		return nil, fmt.Errorf("%s: both the sheets %q and %q could hold the rows; set --sheet",
			s.Name, book.sheet.name, rival)
	}
	if err := s.checkHeader(book.head, book.top); err != nil {
		return nil, err
	}
	text := s.columns.textIn(book.head.names)[0]
	if err := book.readTables(slices.IndexFunc(book.head.names, text.accepts) + 1); err != nil {
		return nil, s.workbookFault(err)
	}
	return book, nil
}

func (s *Source) workbookFault(err error) error {
	return fmt.Errorf("%s: %v", s.Name, err) //nolint:errorlint // A missing part is not a missing file.
}

func (b *workbook) topRows(sheet sheet, count int) (top []header, err error) {
	err = b.walk(sheet, func(number int, cells []cell) error {
		if number > count {
			return errStop
		}
		for len(top) < number-1 {
			top = append(top, header{line: len(top) + 1}) // A sheet need not store an empty row.
		}
		top = append(top, newHeader(number, 0, cells))
		return nil
	})
	if errors.Is(err, errStop) {
		return top, nil
	}
	return top, err
}

func (s *Source) scanSheet(visit func(Record) error) error {
	var table table
	lastFilled := 0
	err := s.book.walk(s.book.sheet, func(number int, cells []cell) error {
		if len(trimEnd(cells)) == 0 {
			return nil
		}
		if number < s.book.head.line {
			return visit(Record{Line: number, part: titlePart})
		}
		if s.book.isTotalsRow(number) {
			return visit(Record{Line: number, part: totalsPart})
		}
		// Sheets often end in rows that have only a format, so an empty row counts once a filled one follows.
		for empty := lastFilled + 1; table.header != nil && empty < number; empty++ {
			if err := visit(table.record(Record{Line: empty}, nil)); err != nil {
				return err
			}
		}
		lastFilled = number
		return visit(table.record(Record{Line: number}, cells))
	})
	if _, ok := errors.AsType[*damagedError](err); ok {
		return s.workbookFault(err)
	}
	return err
}
