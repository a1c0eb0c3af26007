package dataset

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// emptyPageCodec reads the pages of nulls that some writers mark as compressed, and leave with no bytes.
type emptyPageCodec struct{ compress.Codec }

func (c emptyPageCodec) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Decode(dst, src)
}

func (s *Source) openParquet() (file *parquet.File, err error) {
	var codecs []compress.Codec
	for id := format.Snappy; id <= format.Lz4Raw; id++ {
		codecs = append(codecs, emptyPageCodec{parquet.LookupCompressionCodec(id)})
	}
	err = catchPanic(func() (err error) {
		file, err = parquet.OpenFile(s.bytes(), s.opened.Size(),
			parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.FileCompressionCodecs(codecs...))
		if err != nil {
			return err
		}
		return checkChunks(file)
	})
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as Parquet (%w); check that it was copied whole", s.Name, err)
	}
	return file, nil
}

// checkChunks finds the damage that the library lets pass: it reads a type
// that it does not know as nulls, and does not check the sum of a dictionary.
func checkChunks(file *parquet.File) error {
	for _, element := range file.Metadata().Schema {
		if element.Type.Valid && (element.Type.V < format.Boolean || element.Type.V > format.FixedLenByteArray) {
			return fmt.Errorf("the column %q has an unknown type", element.Name)
		}
	}
	for _, group := range file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			start := chunk.MetaData.DictionaryPageOffset
			if start > 0 && !hasRightSum(io.NewSectionReader(file, start, file.Size()-start)) {
				return fmt.Errorf("the dictionary of %q does not match its checksum", chunk.MetaData.PathInSchema)
			}
		}
	}
	return nil
}

// hasRightSum leaves a page with no sum, or no header, to the library.
func hasRightSum(page io.Reader) bool {
	buffered := bufio.NewReader(page)
	var header format.PageHeader
	err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&header)
	if err != nil || header.CRC == 0 {
		return true
	}
	sum := crc32.NewIEEE()
	_, err = io.CopyN(sum, buffered, int64(header.CompressedPageSize))
	return err == nil && sum.Sum32() == uint32(header.CRC)
}

// catchPanic is for decoders that index by the numbers in a file, which may be damaged.
func catchPanic(decode func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the data is damaged: %v", cause)
		}
	}()
	return decode()
}

func (s *Source) scanParquet(visit func(Record) error) error {
	file, err := s.openParquet()
	if err != nil {
		return err
	}
	assembler := newAssembler(file)
	names := make([]cell, len(assembler.root.children))
	for i, field := range assembler.root.children {
		names[i].name = field.Name()
	}
	if err := visit(Record{Line: 1, part: headerPart, cells: names}); err != nil {
		return err
	}
	first := 1
	for _, group := range file.RowGroups() {
		if err := s.scanRowGroup(group, first, assembler, visit); err != nil {
			return err
		}
		first += int(group.NumRows())
	}
	return nil
}

func (s *Source) scanRowGroup(group parquet.RowGroup, first int, a *assembler, visit func(Record) error) error {
	if group.NumRows() == 0 {
		return nil
	}
	reader := group.Rows()
	defer reader.Close()
	row := make([]parquet.Row, 1)
	for number := first; number < first+int(group.NumRows()); number++ {
		r := Record{Line: number}
		err := catchPanic(func() error {
			n, err := reader.ReadRows(row)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			if n == 0 {
				return io.ErrUnexpectedEOF
			}
			if rowBytes(row[0]) > maxRowBytes {
				return errLongParquetRow
			}
			r.cells, err = a.cells(row[0])
			return err
		})
		if errors.Is(err, errLongParquetRow) {
			return s.fault(number, err)
		}
		if err != nil {
			return s.fault(number, fmt.Errorf("%w; check that the file was copied whole, or write it again", err))
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	return nil
}

var errLongParquetRow = fmt.Errorf("the row has more than %d MiB; shorten it", maxRowBytes>>20)

func rowBytes(row parquet.Row) (size int) {
	for _, value := range row {
		if value.Kind() == parquet.ByteArray {
			size += len(value.ByteArray())
		}
	}
	return size
}
