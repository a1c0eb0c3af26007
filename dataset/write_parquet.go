package dataset

import (
	"io"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"gavel/model"
	"gavel/model/tree"
)

// rowGroupBytes bounds the values that are held before they are written.
const rowGroupBytes = 8 << 20

// schemaCopies are the keys under which other programs repeat a schema. With
// fewer columns than the file, a copy hides the new ones or fails its reader.
var schemaCopies = []string{"ARROW:schema", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema"}

// writeParquet copies each row's values as they are stored.
func (o *Output) writeParquet(w io.Writer, fill Filler) error {
	file, err := o.source.openParquet()
	if err != nil {
		return err
	}
	table := newParquetTable(w, file.Schema(), o.added)
	for _, entry := range file.Metadata().KeyValueMetadata {
		if !slices.Contains(schemaCopies, entry.Key) {
			table.SetKeyValueMetadata(entry.Key, entry.Value)
		}
	}
	err = o.source.Rows(func(row Row) error {
		cells, err := o.addedCells(row, fill)
		if err != nil {
			return err
		}
		return table.add(row.native, cells)
	})
	if err != nil {
		return err
	}
	return table.Close()
}

// parquetTable writes rows of a schema, with optional columns after it.
type parquetTable struct {
	*parquet.Writer
	added []Column
	// first is the index of the first added column, and held the bytes since the last row group.
	first, held int
}

// orderedGroup keeps the order that a [parquet.Group] would sort.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquetTable(w io.Writer, own *parquet.Schema, added []Column) *parquetTable {
	fields := slices.Clone(own.Fields())
	for _, column := range added {
		kind := parquet.String()
		if column.Numeric {
			kind = parquet.Leaf(parquet.DoubleType)
		}
		fields = append(fields, parquet.Group{column.Name: parquet.Optional(kind)}.Fields()...)
	}
	schema := parquet.NewSchema(own.Name(), orderedGroup{fields: fields})
	return &parquetTable{Writer: parquet.NewWriter(w, schema, parquet.Compression(&parquet.Snappy)), added: added, first: len(own.Columns())}
}

func (t *parquetTable) add(row parquet.Row, cells []model.Value) error {
	row = slices.Clip(row)
	for i, cell := range cells {
		value, defined := parquet.ValueOf(tree.Text(cell)), 1
		if cell.Kind == model.Null {
			value, defined = parquet.NullValue(), 0
		} else if t.added[i].Numeric {
			number, _ := strconv.ParseFloat(cell.Text, 64) // It is a JSON number.
			value = parquet.DoubleValue(number)
		}
		row = append(row, value.Level(0, defined, t.first+i))
	}
	if _, err := t.WriteRows([]parquet.Row{row}); err != nil {
		return err
	}
	for _, value := range row {
		if t.held += 8; value.Kind() == parquet.ByteArray {
			t.held += len(value.ByteArray())
		}
	}
	if t.held < rowGroupBytes {
		return nil
	}
	t.held = 0
	return t.Flush()
}
