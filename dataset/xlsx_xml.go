package dataset

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// xmlPart streams a part of a workbook, and knows where in a sheet it is.
type xmlPart struct {
	decoder *xml.Decoder
	// unread has the bytes that the decoder has taken and not yet made a token of.
	unread boundedBuffer
	// open has the names of the elements that enclose the token, a start tag's own included.
	open        []string
	row, column int
}

type boundedBuffer struct{ bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.Len() > maxRowBytes {
		return 0, fmt.Errorf("a cell has more than %d MiB", maxRowBytes>>20)
	}
	return b.Buffer.Write(p)
}

// damagedError is a fault of a workbook's part, as against one that a visitor returned.
type damagedError struct {
	part  string
	cause error
}

func (e *damagedError) Error() string {
	return fmt.Sprintf("the workbook is damaged in %s (%v); check that it was copied whole, or save it again",
		e.part, e.cause)
}

func (e *damagedError) Unwrap() error { return e.cause }

// walkXML visits each token with its bytes, which are valid until visit returns. It reads to
// the very end, where the archive checks its sum, and refuses XML that was cut.
func walkXML(part *zip.File, visit func(x *xmlPart, token xml.Token, raw []byte) error) error {
	file, err := part.Open()
	if err != nil {
		return &damagedError{part.Name, err}
	}
	defer file.Close()
	x := &xmlPart{}
	x.decoder = xml.NewDecoder(io.TeeReader(file, &x.unread))
	for hasRoot := false; ; {
		from := x.decoder.InputOffset()
		token, err := x.decoder.RawToken()
		if errors.Is(err, io.EOF) {
			if hasRoot && len(x.open) == 0 {
				return nil
			}
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			err = x.track(token)
		}
		if err != nil {
			return &damagedError{part.Name, err}
		}
		hasRoot = hasRoot || len(x.open) > 0
		if err := visit(x, token, x.unread.Next(int(x.decoder.InputOffset()-from))); err != nil {
			return err
		}
	}
}

func (x *xmlPart) track(token xml.Token) error {
	switch tag := token.(type) {
	case xml.EndElement:
		if !x.isIn(tag.Name.Local) {
			return fmt.Errorf("</%s> closes nothing", tag.Name.Local)
		}
		x.open = x.open[:len(x.open)-1]
	case xml.StartElement:
		x.open = append(x.open, tag.Name.Local)
		if x.isIn("sheetData", "row") {
			return x.startRow(attribute(tag, "r"))
		}
		if x.isIn("row", "c") {
			return x.startCell(attribute(tag, "r"))
		}
	}
	return nil
}

// startRow and startCell let one that gives no place follow the one before.
func (x *xmlPart) startRow(place string) error {
	row := x.row + 1
	if place != "" {
		row, _ = strconv.Atoi(place)
	}
	if row <= x.row || row > excelize.TotalRows {
		return fmt.Errorf("row %q follows row %d", place, x.row)
	}
	x.row, x.column = row, 0
	return nil
}

func (x *xmlPart) startCell(place string) error {
	column := x.column + 1
	if place != "" {
		column, _, _ = excelize.CellNameToCoordinates(place)
	}
	if column <= x.column || column > excelize.MaxColumns {
		return fmt.Errorf("the cell %q is out of its place in row %d", place, x.row)
	}
	x.column = column
	return nil
}

// isIn reports whether the innermost elements have these names.
func (x *xmlPart) isIn(names ...string) bool {
	return len(x.open) >= len(names) && slices.Equal(x.open[len(x.open)-len(names):], names)
}

// isInText leaves out the phonetic guides of Japanese text.
func (x *xmlPart) isInText() bool { return x.isIn("t") && !x.isIn("rPh", "t") }

func attribute(tag xml.StartElement, name string) string {
	for _, a := range tag.Attr {
		if a.Name == (xml.Name{Local: name}) {
			return a.Value
		}
	}
	return ""
}

func isTrue(attribute string) bool { return attribute == "1" || attribute == "true" }

func cellName(column, row int) string {
	name, _ := excelize.CoordinatesToCellName(column, row) // Its callers stay within a sheet.
	return name
}

// area is a rectangle of cells, with its edges included.
type area struct{ left, top, right, bottom int }

// parseArea returns edges below 1 for a reference that it cannot read.
func parseArea(ref string) (a area) {
	first, last, isRange := strings.Cut(ref, ":")
	if !isRange {
		last = first
	}
	a.left, a.top, _ = excelize.CellNameToCoordinates(first)
	a.right, a.bottom, _ = excelize.CellNameToCoordinates(last)
	return a
}

func (a area) String() string { return cellName(a.left, a.top) + ":" + cellName(a.right, a.bottom) }
