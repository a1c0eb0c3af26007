package dataset

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// This file has a footer type of its own. parquet-go's turns a count of nulls
// that is not known into 0, by which readers skip rows.

// footer is parquet.thrift's FileMetaData, less the optional indexes.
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
