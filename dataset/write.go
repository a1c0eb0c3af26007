package dataset

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"gavel/model"
)

// Column is one that is added to a file.
type Column struct {
	Name string
	// Kind is [model.Number] or [model.Bool], or else the column holds text.
	Kind model.Kind
}

// Output is a file that has been surveyed, with columns added after its own.
type Output struct {
	Format Format

	*Survey
	added []Column
	// places finds an added column by its name.
	places map[string]int
	// extension is that of the file to write.
	extension string
	write     func(io.Writer, Filler) error
}

// Filler returns a row's added cells by their columns' names. Those that it leaves out are empty.
type Filler func(Row) ([]model.Field, error)

// Output refuses now what could not be written later. The extension of path chooses
// the format, if it names one, and texts are those that the added cells may hold.
func (s *Survey) Output(path string, added []Column, texts []string) (*Output, error) {
	o := &Output{
		Format: cmp.Or(FormatOf(path), s.source.Format), Survey: s,
		added: added, places: map[string]int{}, extension: extension(path),
	}
	for i, column := range added {
		clashes := func(own typedColumn) bool { return own.name == column.Name }
		if slices.ContainsFunc(s.columns, clashes) {
			return nil, fmt.Errorf("%s already has a column %q; rename it, or give the question another id",
				s.source.Name, column.Name)
		}
		o.places[column.Name] = i
		texts = append(texts, column.Name)
	}
	if o.Format != s.source.Format || o.changesDelimiter() {
		return o, o.planConversion()
	}
	switch o.Format {
	case Parquet:
		o.write = o.extendParquet
		return o, nil
	case XLSX:
		return o, o.planWorkbook()
	}
	o.write = o.extendText
	return o, o.checkTexts(texts)
}

// changesDelimiter keeps the commas, semicolons or bars of a file that stays CSV.
func (o *Output) changesDelimiter() bool {
	hasTabs := o.delimiter == '\t'
	isRenamed := o.extension != extension(o.source.Name)
	return o.Format == CSV && isRenamed && (o.extension == ".tsv" && !hasTabs || o.extension == ".csv" && hasTabs)
}

func (o *Output) planConversion() error {
	if o.unknown != nil {
		return o.unknown
	}
	switch o.Format {
	case CSV:
		o.write = o.convertToCSV
		return nil
	case XLSX:
		o.write = o.convertToWorkbook
		return o.checkNewWorkbook()
	case JSONL:
		o.write = o.convertToJSONL
	case Parquet:
		o.write = o.convertToParquet
	}
	seen := map[string]bool{}
	for _, column := range o.columns {
		if seen[column.name] {
			return fmt.Errorf("%s has two columns called %q, and %s cannot; rename one",
				o.source.Name, column.name, o.Format)
		}
		seen[column.name] = true
	}
	return nil
}

// Write writes the whole file, a row at a time. It calls fill once for each row, in order.
func (o *Output) Write(w io.Writer, fill Filler) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	written := 0
	err := o.write(buffered, func(row Row) ([]model.Field, error) {
		written++
		return fill(row)
	})
	if err != nil {
		return err
	}
	if written != o.Rows {
		return fmt.Errorf("%s had %d rows when it was checked, and %d when it was written; work on a copy",
			o.source.Name, o.Rows, written)
	}
	return buffered.Flush()
}

// addedCells returns what goes at the end of a table's row: nothing for a title, and the names for a header.
func (o *Output) addedCells(row Row, fill Filler) ([]cell, error) {
	if row.part != headerPart && row.part != dataPart {
		return nil, nil
	}
	cells := make([]cell, len(o.added))
	if row.part == headerPart {
		for i, column := range o.added {
			cells[i] = textCell(column.Name)
		}
		return cells, nil
	}
	fields, err := fill(row)
	for _, field := range fields {
		at, found := o.places[field.Key]
		if !found {
			return nil, fmt.Errorf("the output has no column %q", field.Key)
		}
		cells[at] = cellOf(field.Value)
	}
	return cells, err
}

// convertedHeader returns the names of all the columns.
func (o *Output) convertedHeader() (names []cell) {
	for _, column := range slices.Concat(o.columns, o.addedTypes()) {
		names = append(names, textCell(column.name))
	}
	return names
}

// convertedTable visits the header, and then the rows.
func (o *Output) convertedTable(fill Filler, visit func([]cell) error) error {
	if err := visit(o.convertedHeader()); err != nil {
		return err
	}
	return o.convertedRows(fill, visit)
}

// convertedRows visits each row's own cells and its added ones, in the order of the header.
func (o *Output) convertedRows(fill Filler, visit func([]cell) error) error {
	return o.source.Rows(func(row Row) error {
		added, err := o.addedCells(row, fill)
		if err != nil {
			return err
		}
		cells := make([]cell, len(o.columns), len(o.columns)+len(added))
		for i, c := range row.cells {
			if o.source.Format == JSONL {
				i = o.keys[c.name]
			}
			if i >= len(cells) {
				return o.source.changed()
			}
			cells[i] = c
		}
		return visit(append(cells, added...))
	})
}
