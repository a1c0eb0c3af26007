package dataset

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"uuid"

	"github.com/gomlx/compute/dtypes/float16"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"gavel/model"
)

// leafCell writes a value as people do, and bytes that are no text in base64.
func leafCell(kind parquet.Type, v parquet.Value, durationUnit time.Duration) cell {
	if v.IsNull() {
		return cell{}
	}
	if durationUnit != 0 && v.Kind() == parquet.Int64 {
		return textCell(durationText(v.Int64(), durationUnit))
	}
	if converted := kind.ConvertedType(); converted != nil && *converted == deprecated.Interval {
		return textCell(intervalText(v.ByteArray()))
	}
	if logical := kind.LogicalType(); logical != nil {
		if c, found := logicalCell(logical, v); found {
			return c
		}
	}
	switch v.Kind() {
	case parquet.Boolean:
		return cell{kind: model.Bool, text: v.String()}
	case parquet.Int32, parquet.Int64:
		return numberCell(v.String())
	case parquet.Float:
		return floatCell(v.Float())
	case parquet.Double:
		return floatCell(v.Double())
	case parquet.Int96:
		return textCell(int96Time(v.Int96()).Format(time.RFC3339Nano))
	}
	if !utf8.Valid(v.ByteArray()) {
		return textCell(base64.StdEncoding.EncodeToString(v.ByteArray()))
	}
	return textCell(v.String())
}

func logicalCell(annotation *format.LogicalType, v parquet.Value) (c cell, found bool) {
	switch logical := annotation.Value.(type) {
	case *format.StringType:
		if utf8.Valid(v.ByteArray()) {
			return textCell(v.String()), true
		}
		return cell{unknown: errors.New("a string is not UTF-8; write the file again with its text decoded")}, true
	case *format.DateType:
		return textCell(time.Unix(0, 0).UTC().AddDate(0, 0, int(v.Int32())).Format(time.DateOnly)), true
	case *format.TimestampType:
		layout := localTimestamp
		if logical.IsAdjustedToUTC {
			layout = time.RFC3339Nano
		}
		return textCell(instant(v.Int64(), logical.Unit).Format(layout)), true
	case *format.TimeType:
		return textCell(instant(v.Int64(), logical.Unit).Format("15:04:05.999999999")), true
	case *format.DecimalType:
		return numberCell(decimalText(unscaled(v), int(logical.Scale))), true
	case *format.IntType:
		mask := uint64(math.MaxUint64) >> (64 - logical.BitWidth)
		return numberCell(strconv.FormatUint(v.Uint64()&mask, 10)), !logical.IsSigned
	case *format.UUIDType:
		return textCell(uuid.UUID(v.ByteArray()).String()), true
	case *format.Float16Type:
		return floatCell(float16.Float16(binary.LittleEndian.Uint16(v.ByteArray())).Float64()), true
	}
	return cell{}, false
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

// int96Time reads an old timestamp: nanoseconds, and a Julian day.
func int96Time(parts deprecated.Int96) time.Time {
	const unixEpochDay = 2440588
	nanoseconds := int64(parts[1])<<32 | int64(parts[0])
	return time.Unix(0, nanoseconds).UTC().AddDate(0, 0, int(int32(parts[2]))-unixEpochDay)
}

// unscaled reads a decimal's digits, which as bytes are big-endian two's complement.
func unscaled(v parquet.Value) *big.Int {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		digits, _ := new(big.Int).SetString(v.String(), 10)
		return digits
	}
	bytes := v.ByteArray()
	digits := new(big.Int).SetBytes(bytes)
	if len(bytes) > 0 && bytes[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
	}
	return digits
}

func decimalText(digits *big.Int, scale int) string {
	const maxScale = 1000 // Beyond it the zeros would fill the memory.
	if scale < 0 || scale > maxScale {
		return fmt.Sprintf("%de%d", digits, -scale)
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(digits, power).FloatString(scale)
}

// durationText writes ISO 8601 in seconds, as in PT90S.
func durationText(count int64, unit time.Duration) string {
	nanoseconds := new(big.Int).Mul(big.NewInt(count), big.NewInt(int64(unit)))
	seconds := strings.TrimSuffix(strings.TrimRight(decimalText(nanoseconds, 9), "0"), ".")
	if magnitude, isNegative := strings.CutPrefix(seconds, "-"); isNegative {
		return "-PT" + magnitude + "S"
	}
	return "PT" + seconds + "S"
}

// intervalText writes months, days and milliseconds in ISO 8601.
func intervalText(stored []byte) string {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32(stored[4*i:]) }
	return fmt.Sprintf("P%dM%dD%s", part(0), part(1), durationText(int64(part(2)), time.Millisecond)[1:])
}
