package dataset

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// sheetLayout is where the added columns go in a sheet.
type sheetLayout struct {
	part *zip.File
	// first and last are the added columns, and height is the last row that has a value.
	first, last, height int
	// table is the Excel table that holds the rows, or nil.
	table *excelTable
}

// planWorkbook puts the added columns right after an Excel table, and otherwise after all that the sheet has.
func (o *Output) planWorkbook() error {
	book := o.source.book
	if o.extension == ".xlsx" && book.hasMacros {
		return fmt.Errorf("%s has macros, with which Excel opens no xlsx file; name an xlsm file with --out",
			o.source.Name)
	}
	if o.extension == ".xlsm" && !book.hasMacros && extension(o.source.Name) != ".xlsm" {
		return o.noMacros()
	}
	layout, err := book.layOut(o.added)
	if err != nil {
		return o.source.workbookFault(err)
	}
	o.write = (&workbookCopy{Output: o, sheetLayout: layout}).writeArchive
	return nil
}

func (o *Output) noMacros() error {
	return fmt.Errorf("%s has no macros; name an xlsx file with --out", o.source.Name)
}

func (b *workbook) layOut(added []Column) (layout sheetLayout, err error) {
	layout.part, err = b.part(b.sheet.part)
	if err != nil {
		return layout, err
	}
	used := usedColumns{headerRow: b.head.line}
	if err := walkXML(layout.part, used.note); err != nil {
		return layout, err
	}
	for _, table := range b.tables {
		used.add(parseArea(table.Ref))
	}
	layout.table = b.table
	layout.first, layout.height = len(used.taken)+1, used.height
	if layout.table != nil {
		layout.first = parseArea(layout.table.Ref).right + 1
	}
	layout.last = layout.first + len(added) - 1
	return layout, layout.check(used, added)
}

func (l sheetLayout) check(used usedColumns, added []Column) error {
	const remedy = "or name a file of another format with --out"
	if l.last > excelize.MaxColumns {
		return errors.New("the sheet has no room for more columns; delete some, " + remedy)
	}
	if l.table == nil {
		return nil
	}
	if l.table.Kind != "" && l.table.Kind != "worksheet" {
		return fmt.Errorf("a query fills the table %q, so the answers cannot join it; convert it to a range, %s",
			l.table.Name, remedy)
	}
	for _, own := range l.table.Columns {
		// Excel takes a table for damaged if two of its names differ only in case.
		if slices.ContainsFunc(added, func(c Column) bool { return strings.EqualFold(c.Name, own.Name) }) {
			return fmt.Errorf("the table %q already has a column %q; rename it, %s", l.table.Name, own.Name, remedy)
		}
	}
	if slices.Contains(used.taken[l.first-1:min(l.last, len(used.taken))], true) {
		first, _ := excelize.ColumnNumberToName(l.first)
		last, _ := excelize.ColumnNumberToName(l.last)
		return fmt.Errorf("the answers must join the table %q to be sorted with it, but columns %s to %s are in use; "+
			"insert empty ones there, %s", l.table.Name, first, last, remedy)
	}
	return nil
}

// usedColumns finds the columns in which an answer would replace or be hidden by something.
type usedColumns struct {
	headerRow, height int
	// taken ends at the last such column.
	taken []bool
}

func (u *usedColumns) note(x *xmlPart, token xml.Token, _ []byte) error {
	tag, ok := token.(xml.StartElement)
	if !ok {
		return nil
	}
	if x.isIn("c", "v") || x.isIn("c", "f") || x.isIn("c", "is") {
		u.add(area{x.column, x.row, x.column, x.row})
		u.height = x.row
	}
	// A formula's reference is the range that it fills.
	if x.isIn("mergeCell") || x.isIn("hyperlink") || x.isIn("c", "f") {
		u.add(parseArea(attribute(tag, "ref")))
	}
	return nil
}

func (u *usedColumns) add(a area) {
	if a.bottom < u.headerRow || a.left < 1 {
		return
	}
	u.taken = append(u.taken, make([]bool, max(0, a.right-len(u.taken)))...)
	for column := a.left; column <= a.right; column++ {
		u.taken[column-1] = true
	}
}
