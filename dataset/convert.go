package dataset

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"unicode/utf16"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"gavel/model"
	"gavel/model/tree"
)

func (o *Output) checkConversion() error {
	if o.Format == XLSX && (o.Rows >= excelize.TotalRows || len(o.names)+len(o.added) > excelize.MaxColumns) {
		return fmt.Errorf("%s has more rows or columns than a sheet holds; name a CSV file with --out", o.source.Name)
	}
	for i, name := range o.names {
		if (o.Format == JSONL || o.Format == Parquet) && slices.Index(o.names, name) != i {
			return fmt.Errorf("%s has two columns called %q, and %s cannot; rename one", o.source.Name, name, o.Format)
		}
	}
	return nil
}

// convert writes the cells as they were read, in another format than their own.
func (o *Output) convert(w io.Writer, fill Filler) error {
	var columns []Column
	for _, name := range o.names {
		columns = append(columns, Column{Name: name})
	}
	columns = append(columns, o.added...)
	var header []model.Value
	for _, column := range columns {
		header = append(header, model.Text(column.Name))
	}
	rows := func(add func([]model.Value) error) error {
		return o.source.Rows(func(row Row) error {
			added, err := o.addedCells(row, fill)
			if err != nil {
				return err
			}
			if err := add(append(o.ownCells(row), added...)); err != nil {
				return o.source.fault(row.Line, err)
			}
			return nil
		})
	}
	switch o.Format {
	case CSV:
		add := func(cells []model.Value) error {
			_, err := fmt.Fprintln(w, joinCells(cells, o.delimiter))
			return err
		}
		if err := add(header); err != nil {
			return err
		}
		return rows(add)
	case JSONL:
		return rows(func(cells []model.Value) error {
			object := model.Value{Kind: model.Object}
			for i, cell := range cells {
				object.Fields = append(object.Fields, model.Field{Key: columns[i].Name, Value: cell})
			}
			_, err := w.Write(append(tree.JSON(object), '\n'))
			return err
		})
	case Parquet:
		table := newParquetTable(w, parquet.NewSchema("schema", parquet.Group{}), columns)
		if err := rows(func(cells []model.Value) error { return table.add(nil, cells) }); err != nil {
			return err
		}
		return table.Close()
	}
	return writeNewWorkbook(w, header, rows)
}

func (o *Output) ownCells(row Row) []model.Value {
	cells := make([]model.Value, len(o.names))
	for i, cell := range row.Cells.Fields {
		if o.source.Format == JSONL {
			i = slices.Index(o.names, cell.Key)
		}
		cells[i] = cell.Value
	}
	return cells
}

func writeNewWorkbook(w io.Writer, header []model.Value, rows func(add func([]model.Value) error) error) error {
	book := excelize.NewFile()
	defer book.Close()
	sheet, err := book.NewStreamWriter(book.GetSheetName(0))
	if err != nil {
		return err
	}
	number := 0
	add := func(cells []model.Value) (err error) {
		values := make([]any, len(cells))
		for i, cell := range cells {
			if values[i], err = sheetValue(cell); err != nil {
				return err
			}
		}
		number++
		return sheet.SetRow("A"+strconv.Itoa(number), values)
	}
	if err := add(header); err != nil {
		return err
	}
	if err := rows(add); err != nil {
		return err
	}
	if err := sheet.Flush(); err != nil {
		return err
	}
	return book.Write(w)
}

// sheetValue leaves a number as text if a sheet, which keeps 15 digits, would change it.
func sheetValue(cell model.Value) (any, error) {
	text := tree.Text(cell)
	switch number, err := strconv.ParseFloat(text, 64); {
	case text == "":
		return nil, nil
	case cell.Kind == model.Number && err == nil && len(text) <= 15:
		return number, nil
	case len(text) > excelize.TotalCellChars && len(utf16.Encode([]rune(text))) > excelize.TotalCellChars:
		return nil, fmt.Errorf("a cell has more than the %d characters that a sheet's can hold; write another format", excelize.TotalCellChars)
	}
	return text, nil
}
