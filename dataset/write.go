package dataset

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"gavel/model"
)

// Column is one that is added to a file. It holds text unless it is Numeric.
type Column struct {
	Name    string
	Numeric bool
}

// Output is a file that has been surveyed, with columns added after its own.
type Output struct {
	Format Format

	*Survey
	added []Column
	// places finds an added column by its name.
	places map[string]int
	// delimiter is that of a CSV file that is made from another format.
	delimiter rune
}

// Filler returns a row's added cells by their columns' names. Those that it leaves out are empty.
type Filler func(Row) ([]model.Field, error)

// Output refuses now what could not be written later. The extension of path chooses
// the format, if it names one, and texts are those that the added cells may hold.
func (s *Survey) Output(path string, added []Column, texts []string) (*Output, error) {
	source := s.source
	o := &Output{Format: cmp.Or(FormatOf(path), source.Format), Survey: s, added: added, places: map[string]int{}, delimiter: ','}
	if isTSV(path) {
		o.delimiter = '\t'
	}
	for i, column := range added {
		if slices.Contains(s.names, column.Name) {
			return nil, fmt.Errorf("%s already has a column %q; rename it, or give the question another id", source.Name, column.Name)
		}
		o.places[column.Name], texts = i, append(texts, column.Name)
	}
	if o.Format != source.Format {
		return o, o.checkConversion()
	}
	if source.encoding == nil {
		return o, nil
	}
	for _, text := range texts {
		if _, err := source.encoding.NewEncoder().String(text); err != nil {
			return nil, fmt.Errorf("%q cannot be written in %s; save %s as UTF-8", text, source.options.Encoding, source.Name)
		}
	}
	return o, nil
}

// Write writes the whole file, a row at a time.
func (o *Output) Write(w io.Writer, fill Filler) error {
	write := o.convert
	if o.Format == o.source.Format {
		write = map[Format]func(io.Writer, Filler) error{CSV: o.writeText, JSONL: o.writeText, Parquet: o.writeParquet, XLSX: o.writeWorkbook}[o.Format]
	}
	buffered := bufio.NewWriterSize(w, 64<<10)
	if err := write(buffered, fill); err != nil {
		return err
	}
	return buffered.Flush()
}

// addedCells returns what goes at the end of a table's row: nothing for a title, and the names for a header.
func (o *Output) addedCells(row Row, fill Filler) ([]model.Value, error) {
	cells := make([]model.Value, len(o.added))
	switch row.part {
	case headerPart:
		for i, column := range o.added {
			cells[i] = model.Text(column.Name)
		}
		return cells, nil
	case dataPart:
		fields, err := fill(row)
		for _, field := range fields {
			cells[o.places[field.Key]] = field.Value
		}
		return cells, err
	}
	return nil, nil
}
