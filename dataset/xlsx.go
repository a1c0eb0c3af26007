package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// workbook is the sheet of an xlsx file that holds the rows.
type workbook struct {
	*excelize.File
	sheet string
	head  header
}

// openWorkbook takes the sheet that was named, or else the visible one that has the columns.
func (s *Source) openWorkbook() (*workbook, error) {
	// A larger part is unpacked to a temporary file.
	file, err := excelize.OpenFile(s.file.Name(), excelize.Options{UnzipXMLSizeLimit: 1 << 20})
	if err != nil || len(file.GetSheetList()) == 0 {
		if file != nil {
			_ = file.Close()
		}
		return nil, fmt.Errorf("%s is an archive, but no xlsx workbook that can be read; save it again as xlsx, or save it as CSV", s.Name)
	}
	book, bestFit, rival := &workbook{File: file}, -1, ""
	for _, sheet := range file.GetSheetList() {
		if visible, _ := file.GetSheetVisible(sheet); !strings.EqualFold(sheet, s.options.Sheet) && (s.options.Sheet != "" || !visible) {
			continue
		}
		var top []header
		err := book.walk(sheet, func(number int, cells []string) error {
			if top = append(top, header{above: number - 1, names: trimEnd(cells)}); number > maxTitleLines {
				return errEnough
			}
			return nil
		})
		if _, isChart := errors.AsType[excelize.ErrSheetNotExist](err); err != nil && !isChart && !errors.Is(err, errEnough) {
			return book, fmt.Errorf("%s, sheet %q: %w", s.Name, sheet, err)
		}
		head := s.columns.findHeader(top)
		if fit := s.columns.fit(head.names); fit > bestFit || book.head.names == nil {
			book.sheet, book.head, bestFit, rival = sheet, head, fit, ""
		} else if fit == bestFit && fit > 0 {
			rival = sheet
		}
	}
	switch {
	case book.sheet == "":
		return book, fmt.Errorf("%s has the sheets %q; name one of them with --sheet", s.Name, file.GetSheetList())
	case rival != "":
		return book, fmt.Errorf("%s: both the sheets %q and %q could hold the rows; set --sheet", s.Name, book.sheet, rival)
	}
	return book, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// walk visits a sheet's rows, with each cell as the sheet shows it.
func (b *workbook) walk(sheet string, visit func(number int, cells []string) error) error {
	rows, err := b.Rows(sheet)
	if err != nil {
		return err
	}
	defer rows.Close()
	for number := 1; rows.Next(); number++ {
		cells, err := rows.Columns()
		if err != nil {
			return err
		}
		for i, cell := range cells {
			cells[i] = lineEnds.Replace(cell)
		}
		if err := visit(number, trimCells(cells)); err != nil {
			return err
		}
	}
	return rows.Error()
}

func (s *Source) scanSheet(visit func(Record) error) error {
	var table table
	// Sheets often end in rows that have only a format, so an empty row counts once a filled one follows.
	filled := 0
	return s.book.walk(s.book.sheet, func(number int, cells []string) error {
		if !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			return visit(Record{Line: number, part: fillerPart, width: len(cells)})
		}
		if number <= s.book.head.above {
			return visit(Record{Line: number, part: titlePart, width: len(cells)})
		}
		for filled++; table.names != nil && filled < number; filled++ {
			if err := visit(table.record(Record{Line: filled}, nil)); err != nil {
				return err
			}
		}
		filled = number
		return visit(table.record(Record{Line: number}, cells))
	})
}
