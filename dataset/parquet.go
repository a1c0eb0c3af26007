package dataset

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"gavel/model"
)

func (s *Source) openParquet() (*parquet.File, error) {
	file, err := parquet.OpenFile(s.bytes(), s.opened.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as Parquet (%w); check that it was copied whole", s.Name, err)
	}
	return file, nil
}

func (s *Source) scanParquet(visit func(Record) error) error {
	file, err := s.openParquet()
	if err != nil {
		return err
	}
	reader := parquet.NewReader(file)
	defer reader.Close()
	cells, rows := newParquetCells(file.Schema()), make([]parquet.Row, 64)
	for number := 1; ; {
		n, readErr := reader.ReadRows(rows)
		for _, row := range rows[:n] {
			r := Record{Line: number, native: row}
			if r.Cells, err = cells.of(row); err != nil {
				return s.fault(number, err)
			}
			if err := visit(r); err != nil {
				return err
			}
			number++
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return s.fault(number, readErr)
		}
	}
}

// parquetCells turns rows into JSON objects.
type parquetCells struct {
	schema *parquet.Schema
	fields []parquet.Field
	// flat maps a column's index to its field's, unless that is a list, a map or a struct.
	flat map[int]int
}

func newParquetCells(schema *parquet.Schema) parquetCells {
	c := parquetCells{schema, schema.Fields(), map[int]int{}}
	for i, field := range c.fields {
		if leaf, found := schema.Lookup(field.Name()); found && isFlat(field) {
			c.flat[leaf.ColumnIndex] = i
		}
	}
	return c
}

func isFlat(node parquet.Node) bool { return node.Leaf() && !node.Repeated() }

func (c parquetCells) of(row parquet.Row) (model.Value, error) {
	var nested map[string]any
	if len(c.flat) < len(c.fields) {
		if err := c.schema.Reconstruct(&nested, row); err != nil {
			return model.Value{}, err
		}
	}
	cells := model.Value{Kind: model.Object, Fields: make([]model.Field, len(c.fields))}
	for i, field := range c.fields {
		if cells.Fields[i].Key = field.Name(); !isFlat(field) {
			cells.Fields[i].Value = nestedValue(field, nested[field.Name()])
		}
	}
	for _, value := range row {
		if i, isFlat := c.flat[value.Column()]; isFlat {
			cells.Fields[i].Value = leafValue(c.fields[i].Type(), value)
		}
	}
	return cells, nil
}

// nestedValue keeps a struct's fields in their order, and sorts a map's.
func nestedValue(node parquet.Node, value any) model.Value {
	switch value := value.(type) {
	case nil:
		return model.Value{}
	case []any:
		// A list's element lies under one or two wrappers.
		if annotated := node.Type().LogicalType(); annotated != nil && !node.Leaf() {
			if node = node.Fields()[0]; len(node.Fields()) == 1 {
				node = node.Fields()[0]
			}
		}
		list := model.Value{Kind: model.Array}
		for _, item := range value {
			list.Items = append(list.Items, nestedValue(node, item))
		}
		return list
	case map[string]any:
		object := model.Value{Kind: model.Object}
		if !node.Leaf() && node.Type().LogicalType() == nil {
			for _, field := range node.Fields() {
				object.Fields = append(object.Fields, model.Field{Key: field.Name(), Value: nestedValue(field, value[field.Name()])})
			}
			return object
		}
		if entry := node.Fields(); len(entry) == 1 && len(entry[0].Fields()) == 2 {
			node = entry[0].Fields()[1]
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			object.Fields = append(object.Fields, model.Field{Key: key, Value: nestedValue(node, value[key])})
		}
		return object
	case bool, int32, int64, uint32, uint64, float32, float64, string, []byte:
		if leaf := parquet.ValueOf(value); node.Leaf() && leaf.Kind() == node.Type().Kind() {
			return leafValue(node.Type(), leaf)
		}
		return leafValue(parquet.ByteArrayType, parquet.ValueOf(value))
	}
	if pointer := reflect.ValueOf(value); pointer.Kind() == reflect.Pointer {
		if pointer.IsNil() {
			return model.Value{}
		}
		return nestedValue(node, pointer.Elem().Interface())
	}
	return model.Text(fmt.Sprint(value))
}

// leafValue spells dates, times and decimals as people do, and bytes that are no text in base64.
func leafValue(kind parquet.Type, v parquet.Value) model.Value {
	if v.IsNull() {
		return model.Value{}
	}
	number := model.Value{Kind: model.Number, Text: v.String()}
	if annotated := kind.LogicalType(); annotated != nil {
		switch logical := annotated.Value.(type) {
		case *format.DateType:
			return model.Text(time.Unix(int64(v.Int32())*24*3600, 0).UTC().Format(time.DateOnly))
		case *format.TimestampType:
			layout := map[bool]string{true: time.RFC3339Nano, false: "2006-01-02T15:04:05.999999999"}[logical.IsAdjustedToUTC]
			return model.Text(instant(v.Int64(), logical.Unit).Format(layout))
		case *format.TimeType:
			return model.Text(instant(v.Int64(), logical.Unit).Format("15:04:05.999999999"))
		case *format.DecimalType:
			number.Text = decimal(v, int(logical.Scale))
			return number
		case *format.IntType:
			if !logical.IsSigned {
				number.Text = strconv.FormatUint(v.Uint64()&(math.MaxUint64>>(64-logical.BitWidth)), 10)
			}
		}
	}
	switch v.Kind() {
	case parquet.Boolean:
		return model.Value{Kind: model.Bool, Text: v.String()}
	case parquet.Int96: // An old timestamp: nanoseconds, and a Julian day.
		parts := v.Int96()
		return model.Text(time.Unix((int64(parts[2])-2440588)*24*3600, int64(parts[1])<<32|int64(parts[0])).UTC().Format(time.RFC3339Nano))
	case parquet.ByteArray, parquet.FixedLenByteArray:
		if !utf8.Valid(v.ByteArray()) {
			return model.Text(base64.StdEncoding.EncodeToString(v.ByteArray()))
		}
		return model.Text(v.String())
	}
	switch number.Text {
	case "NaN": // It is how pandas says that a cell is empty.
		return model.Value{}
	case "+Inf", "-Inf":
		return model.Text(number.Text)
	}
	return number
}

func instant(count int64, unit format.TimeUnit) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return time.UnixMilli(count).UTC()
	case *format.MicroSeconds:
		return time.UnixMicro(count).UTC()
	}
	return time.Unix(0, count).UTC()
}

func decimal(v parquet.Value, scale int) string {
	digits := new(big.Int)
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		digits.SetString(v.String(), 10)
	} else if bytes := v.ByteArray(); digits.SetBytes(bytes).Bit(max(8*len(bytes)-1, 0)) == 1 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return new(big.Rat).SetFrac(digits, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
}
