package dataset

import (
	"cmp"
	"io"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"gavel/model"
)

// rowGroupBytes bounds the values that a conversion holds before they are written.
const rowGroupBytes = 8 << 20

// parquetTable writes rows of flat, optional columns.
type parquetTable struct {
	*parquet.Writer
	kinds []parquet.Kind
}

// orderedGroup keeps the order that a [parquet.Group] would sort.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquetTable(w io.Writer, columns []typedColumn) *parquetTable {
	t := &parquetTable{}
	var fields []parquet.Field
	// The library's statistics repeat whole texts, and Arrow refuses a page whose header passes 16 MiB.
	options := []parquet.WriterOption{parquet.Compression(&parquet.Snappy), parquet.DataPageStatistics(false)}
	for _, column := range columns {
		node := column.parquetType()
		fields = append(fields, parquet.Group{column.name: parquet.Optional(node)}.Fields()...)
		t.kinds = append(t.kinds, node.Type().Kind())
		if node.Type().Kind() == parquet.ByteArray {
			options = append(options, parquet.SkipPageBounds(column.name))
		}
	}
	schema := parquet.NewSchema("schema", orderedGroup{fields: fields})
	t.Writer = parquet.NewWriter(w, append(options, schema)...)
	return t
}

// parquetType is text unless one type holds all of the column's values exactly.
func (c typedColumn) parquetType() parquet.Node {
	switch {
	case c.mixed:
	case c.kind == model.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case c.kind == model.Number && !c.beyondInt64:
		return parquet.Int(64)
	case c.kind == model.Number && !c.beyondFloat64:
		return parquet.Leaf(parquet.DoubleType)
	}
	return parquet.String()
}

func (t *parquetTable) add(cells []cell) error {
	row := make(parquet.Row, len(cells))
	for i, c := range cells {
		if c.kind == model.Null {
			row[i] = parquet.NullValue().Level(0, 0, i)
		} else {
			row[i] = parquetValue(c, t.kinds[i]).Level(0, 1, i)
		}
	}
	_, err := t.WriteRows([]parquet.Row{row})
	return err
}

// parquetValue is for a cell that the survey found to fit the kind.
func parquetValue(c cell, kind parquet.Kind) parquet.Value {
	switch kind {
	case parquet.Boolean:
		return parquet.BooleanValue(c.text == "true")
	case parquet.Int64:
		number, _ := strconv.ParseInt(c.text, 10, 64)
		return parquet.Int64Value(number)
	case parquet.Double:
		number, _ := strconv.ParseFloat(c.text, 64)
		return parquet.DoubleValue(number)
	}
	return parquet.ByteArrayValue([]byte(c.flat()))
}

func (o *Output) convertToParquet(w io.Writer, fill Filler) error {
	table := newParquetTable(w, slices.Concat(o.columns, o.addedTypes()))
	held := 0
	err := o.convertedRows(fill, func(cells []cell) error {
		if held >= rowGroupBytes {
			held = 0
			if err := table.Flush(); err != nil {
				return err
			}
		}
		for _, c := range cells {
			held += 8 + len(c.text)
		}
		return table.add(cells)
	})
	if err != nil {
		return err
	}
	return table.Close()
}

func (o *Output) addedTypes() (columns []typedColumn) {
	for _, column := range o.added {
		columns = append(columns, typedColumn{name: column.Name, kind: column.Kind, beyondInt64: true})
	}
	return columns
}

// extendParquet copies the file's pages byte for byte, so that no type, encoding or codec has to be
// one that we can write. The added columns follow as a second file with the same row groups, and
// a new footer lists the columns of both.
func (o *Output) extendParquet(w io.Writer, fill Filler) error {
	source := o.source.bytes()
	merged, dataBytes, err := readFooter(source)
	if err != nil {
		return err
	}
	if _, err := io.CopyN(w, source, dataBytes); err != nil {
		return err
	}
	merged.RowGroups = slices.DeleteFunc(merged.RowGroups, func(g rowGroup) bool { return g.NumRows == 0 })
	table := newParquetTable(w, o.addedTypes())
	group, rows := 0, int64(0)
	err = o.source.Rows(func(row Row) error {
		cells, err := o.addedCells(row, fill)
		if err != nil {
			return err
		}
		if err := table.add(cells); err != nil {
			return err
		}
		rows++
		if rows < merged.RowGroups[group].NumRows {
			return nil
		}
		group, rows = group+1, 0
		return table.Flush()
	})
	if err := cmp.Or(err, table.Close()); err != nil {
		return err
	}
	if err := merged.addColumns(table.File().Metadata(), dataBytes); err != nil {
		return err
	}
	merged.updateSchemaCopies(o.added)
	return merged.write(w)
}
