package dataset

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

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
	for _, column := range columns {
		node := column.parquetType()
		fields = append(fields, parquet.Group{column.name: parquet.Optional(node)}.Fields()...)
		t.kinds = append(t.kinds, node.Type().Kind())
	}
	schema := parquet.NewSchema("schema", orderedGroup{fields: fields})
	t.Writer = parquet.NewWriter(w, schema, parquet.Compression(&parquet.Snappy))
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

// footer is parquet.thrift's FileMetaData, less the optional indexes. The library's own
// type would turn a count of nulls that is not known into 0, by which readers skip rows.
type footer struct {
	Version      int32                  `thrift:"1,required"`
	Schema       []format.SchemaElement `thrift:"2,required"`
	NumRows      int64                  `thrift:"3,required"`
	RowGroups    []rowGroup             `thrift:"4,required"`
	Metadata     []format.KeyValue      `thrift:"5,optional"`
	CreatedBy    string                 `thrift:"6,optional"`
	ColumnOrders []format.ColumnOrder   `thrift:"7,optional"`
}

type rowGroup struct {
	Columns []columnChunk          `thrift:"1,required"`
	Bytes   int64                  `thrift:"2,required"`
	NumRows int64                  `thrift:"3,required"`
	Sorting []format.SortingColumn `thrift:"4,optional"`
}

type columnChunk struct {
	FileOffset int64         `thrift:"2,required"`
	Metadata   chunkMetadata `thrift:"3,optional"`
}

type chunkMetadata struct {
	Type              format.Type             `thrift:"1,required"`
	Encodings         []format.Encoding       `thrift:"2,required"`
	Path              []string                `thrift:"3,required"`
	Codec             format.CompressionCodec `thrift:"4,required"`
	NumValues         int64                   `thrift:"5,required"`
	UncompressedBytes int64                   `thrift:"6,required"`
	CompressedBytes   int64                   `thrift:"7,required"`
	DataOffset        int64                   `thrift:"9,required"`
	DictionaryOffset  int64                   `thrift:"11,optional"`
	Statistics        chunkStatistics         `thrift:"12,optional"`
}

type chunkStatistics struct {
	NullCount  thrift.Null[int64] `thrift:"3,optional"`
	Max        []byte             `thrift:"5,optional"`
	Min        []byte             `thrift:"6,optional"`
	IsMaxExact thrift.Null[bool]  `thrift:"7,optional"`
	IsMinExact thrift.Null[bool]  `thrift:"8,optional"`
}

// readFooter also returns the length of all that comes before it.
func readFooter(file *io.SectionReader) (*footer, int64, error) {
	// A file ends with the footer, its length and the magic.
	length := make([]byte, 4)
	end := file.Size() - int64(len(length)+len(parquetMagic))
	if _, err := file.ReadAt(length, end); err != nil {
		return nil, 0, err
	}
	encoded := make([]byte, binary.LittleEndian.Uint32(length))
	start := end - int64(len(encoded))
	if _, err := file.ReadAt(encoded, start); err != nil {
		return nil, 0, err
	}
	f := &footer{}
	return f, start, thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(encoded)).Decode(f)
}

// addColumns lists the columns of another file, which starts at offset.
func (f *footer) addColumns(other *format.FileMetaData, offset int64) error {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), other)
	if err != nil {
		return err
	}
	var added footer
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), encoded, &added); err != nil {
		return err
	}
	if len(added.RowGroups) != len(f.RowGroups) {
		return errors.New("the added columns do not have the file's row groups")
	}
	f.NumRows = added.NumRows
	f.Schema[0].NumChildren = thrift.New(f.Schema[0].NumChildren.V + added.Schema[0].NumChildren.V)
	f.Schema = append(f.Schema, added.Schema[1:]...)
	if len(f.ColumnOrders) > 0 {
		f.ColumnOrders = append(f.ColumnOrders, added.ColumnOrders...)
	}
	for i, group := range added.RowGroups {
		for _, chunk := range group.Columns {
			chunk.FileOffset = 0 // As the format advises, now that it has no use.
			chunk.Metadata.DataOffset += offset
			f.RowGroups[i].Columns = append(f.RowGroups[i].Columns, chunk)
		}
		f.RowGroups[i].Bytes += group.Bytes
	}
	return nil
}

// schemaCopies are the keys under which other programs repeat a schema. With
// fewer columns than the file, a copy hides the new ones or fails its reader.
var schemaCopies = []string{
	arrowSchemaKey, "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema",
}

// updateSchemaCopies extends Arrow's, which says more than Parquet's own, and drops the others.
func (f *footer) updateSchemaCopies(added []Column) {
	var kept []format.KeyValue
	for _, entry := range f.Metadata {
		if entry.Key == arrowSchemaKey {
			if extended, err := extendArrowSchema(entry.Value, added); err == nil {
				kept = append(kept, format.KeyValue{Key: entry.Key, Value: extended})
			}
		}
		if !slices.Contains(schemaCopies, entry.Key) {
			kept = append(kept, entry)
		}
	}
	f.Metadata = kept
}

func (f *footer) write(w io.Writer) error {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), f)
	if err != nil {
		return err
	}
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded)))
	_, err = w.Write(append(encoded, parquetMagic...))
	return err
}
