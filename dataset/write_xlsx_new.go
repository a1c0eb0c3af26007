package dataset

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"
)

// This file writes a new sheet's XML. excelize's stream writer keeps the user's text in a
// temporary file, and replaces control characters.

var errLongCell = fmt.Errorf("a cell has more than the %d characters that a sheet's can hold; write another format",
	excelize.TotalCellChars)

func fitsSheet(c cell) bool {
	// A character takes at least one byte, and at most six in JSON.
	const limit = excelize.TotalCellChars
	return len(c.text) <= limit || len(c.text) <= 6*limit && len(utf16.Encode([]rune(c.flat()))) <= limit
}

func (o *Output) checkNewWorkbook() error {
	if o.extension == ".xlsm" {
		return o.noMacros()
	}
	if o.Rows >= excelize.TotalRows || len(o.columns)+len(o.added) > excelize.MaxColumns {
		return fmt.Errorf("%s has more rows or columns than a sheet holds; name a CSV file with --out", o.source.Name)
	}
	return o.tooLong
}

// convertToWorkbook puts our sheet into an empty workbook of excelize's.
func (o *Output) convertToWorkbook(w io.Writer, fill Filler) error {
	const sheetPart = "xl/worksheets/sheet1.xml"
	empty, err := excelize.NewFile().WriteToBuffer()
	if err != nil {
		return err
	}
	parts, err := zip.NewReader(bytes.NewReader(empty.Bytes()), int64(empty.Len()))
	if err != nil {
		return err
	}
	return copyArchive(w, parts, map[string]partWriter{
		sheetPart: func(w io.Writer) error { return o.writeNewSheet(w, fill) },
	})
}

func (o *Output) writeNewSheet(w io.Writer, fill Filler) error {
	header := o.convertedHeader()
	_, err := fmt.Fprintf(w, `%s<worksheet xmlns="%s"><dimension ref="%s"/><sheetData>`,
		xml.Header, excelize.NameSpaceSpreadSheet.Value, area{1, 1, len(header), o.Rows + 1})
	if err != nil {
		return err
	}
	row := 0
	err = o.convertedTable(fill, func(cells []cell) error {
		row++
		_, err := fmt.Fprintf(w, `<row r="%d">%s</row>`, row, cellsXML("", 1, row, cells, 0))
		return err
	})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, "</sheetData></worksheet>")
	return err
}
