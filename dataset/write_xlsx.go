package dataset

import (
	"encoding/xml"
	"fmt"
	"io"
	"iter"
	"strconv"
)

// This file edits a sheet's XML as it passes. excelize would hold every cell in memory, and write
// anew the parts that it reads, less what it does not know of them.

// workbookCopy copies a workbook's archive, and adds cells to the XML of one sheet as it passes.
type workbookCopy struct {
	*Output
	sheetLayout
}

func (c *workbookCopy) writeArchive(w io.Writer, fill Filler) error {
	writers := map[string]partWriter{c.part.Name: func(w io.Writer) error { return c.writeSheet(w, fill) }}
	if c.table != nil {
		writers[c.table.part.Name] = func(w io.Writer) error { return editXML(w, c.table.part, c.editTable) }
	}
	return copyArchive(w, c.source.book.archive, writers)
}

// addedRow is what one row of the sheet gains.
type addedRow struct {
	number   int
	cells    []cell
	isHeader bool
	// err ends the rows.
	err error
}

// addedRows leaves out the empty rows, which a sheet need not store.
func (c *workbookCopy) addedRows(fill Filler) iter.Seq[addedRow] {
	return func(yield func(addedRow) bool) {
		stopped := false
		err := c.source.newPass(nil).walk(func(row Row) error {
			cells, err := c.addedCells(row, fill)
			if err != nil || row.isEmpty() {
				return err
			}
			stopped = !yield(addedRow{number: row.Line, cells: cells, isHeader: row.part == headerPart})
			if stopped {
				return errStop
			}
			return nil
		})
		if err != nil && !stopped {
			yield(addedRow{err: err})
		}
	}
}

func (c *workbookCopy) writeSheet(w io.Writer, fill Filler) error {
	next, stop := iter.Pull(c.addedRows(fill))
	defer stop()
	s := &sheetEditor{sheetLayout: c.sheetLayout, next: next}
	s.pending, _ = next()
	if err := editXML(w, c.part, s.edit); err != nil {
		return err
	}
	if s.pending.number != 0 {
		return fmt.Errorf("%s: its answers could not be placed", c.source.At(s.pending.number))
	}
	return s.pending.err
}

// sheetEditor adds the cells of one row after another.
type sheetEditor struct {
	sheetLayout
	// pending is the next row to add to, and has the number 0 after the last.
	pending addedRow
	next    func() (addedRow, bool)
	// headerStyle is that of the header's last cell, and skipDepth that of an element which is being dropped.
	headerStyle, skipDepth int
}

func (s *sheetEditor) edit(x *xmlPart, token xml.Token, raw []byte) ([]byte, error) {
	if s.skipDepth > 0 {
		if len(x.open) < s.skipDepth {
			s.skipDepth = 0
		}
		return nil, nil
	}
	switch tag := token.(type) {
	case xml.StartElement:
		return s.editStart(x, tag, raw), s.pending.err
	case xml.EndElement:
		if tag.Name.Local == "row" && x.isIn("sheetData") && x.row == s.pending.number {
			raw = append(s.takeCells(tag.Name), raw...)
			s.pending, _ = s.next()
		}
	}
	return raw, s.pending.err
}

func (s *sheetEditor) editStart(x *xmlPart, tag xml.StartElement, raw []byte) []byte {
	isPending := x.row == s.pending.number
	isCell := isPending && x.isIn("row", "c")
	switch {
	case isCell && x.column > s.last, isPending && x.isIn("row", "extLst"):
		return append(s.takeCells(tag.Name), raw...)
	case isCell && x.column >= s.first:
		s.skipDepth = len(x.open) // It has only a format.
		return nil
	case isCell && s.pending.isHeader:
		s.headerStyle, _ = strconv.Atoi(attribute(tag, "s"))
	case x.isIn("sheetData", "row") && attribute(tag, "spans") != "":
		return startTag(withAttribute(tag, "spans", ""), raw)
	case x.isIn("dimension"), x.isIn("autoFilter") && s.table == nil:
		// A filter that left the new columns out would sort the others away from them.
		a := parseArea(attribute(tag, "ref"))
		a = area{max(a.left, 1), max(a.top, 1), max(a.right, s.last), max(a.bottom, s.height)}
		return startTag(withAttribute(tag, "ref", a.String()), raw)
	case x.isIn("cols", "col"):
		if shown := s.showColumns(tag); shown != nil {
			s.skipDepth = len(x.open)
			return shown
		}
	}
	return raw
}

// takeCells returns the pending row's cells the first time that it is asked.
func (s *sheetEditor) takeCells(sibling xml.Name) []byte {
	style := 0
	if s.pending.isHeader {
		style = s.headerStyle
	}
	text := cellsXML(prefixOf(sibling), s.first, s.pending.number, s.pending.cells, style)
	s.pending.cells = nil
	return []byte(text)
}

// showColumns splits a hidden range of columns around the added ones. It returns nil for any other range.
func (s *sheetEditor) showColumns(tag xml.StartElement) (out []byte) {
	const usualWidth = "16"
	first, _ := strconv.Atoi(attribute(tag, "min"))
	last, _ := strconv.Atoi(attribute(tag, "max"))
	width, err := strconv.ParseFloat(attribute(tag, "width"), 64)
	isHidden := isTrue(attribute(tag, "hidden")) || err == nil && width < 1
	if !isHidden || last < s.first || first > s.last {
		return nil
	}
	add := func(tag xml.StartElement, first, last int) {
		if first <= last {
			tag = withAttribute(withAttribute(tag, "min", strconv.Itoa(first)), "max", strconv.Itoa(last))
			out = append(out, startTag(tag, []byte("/>"))...)
		}
	}
	shown := withAttribute(withAttribute(xml.StartElement{Name: tag.Name}, "width", usualWidth), "customWidth", "1")
	add(tag, first, s.first-1)
	add(shown, max(first, s.first), min(last, s.last))
	add(tag, s.last+1, last)
	return out
}

// editTable extends the Excel table over the added columns.
func (c *workbookCopy) editTable(x *xmlPart, token xml.Token, raw []byte) ([]byte, error) {
	if tag, ok := token.(xml.EndElement); ok && tag.Name.Local == "tableColumns" {
		id := 0
		for _, column := range c.table.Columns {
			id = max(id, column.ID)
		}
		var added []byte
		for i, column := range c.added {
			name := escapeCell(column.Name)
			added = fmt.Appendf(added, `<%stableColumn id="%d" name="%s"/>`, prefixOf(tag.Name), id+1+i, name)
		}
		return append(added, raw...), nil
	}
	tag, ok := token.(xml.StartElement)
	switch {
	case ok && x.isIn("tableColumns"):
		return startTag(withAttribute(tag, "count", strconv.Itoa(len(c.table.Columns)+len(c.added))), raw), nil
	case ok && (len(x.open) == 1 || x.isIn("autoFilter") || x.isIn("sortState")):
		a := parseArea(attribute(tag, "ref"))
		a.right = c.last
		return startTag(withAttribute(tag, "ref", a.String()), raw), nil
	}
	return raw, nil
}
