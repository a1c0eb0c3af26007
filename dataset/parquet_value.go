package dataset

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"gavel/model"
)

// localTimestamp is ISO 8601 with no zone.
const localTimestamp = "2006-01-02T15:04:05.999999999"

func numberCell(literal string) cell { return cell{kind: model.Number, text: literal} }

// floatCell has the fewest digits that give the number back. What JSON cannot hold becomes text.
func floatCell[F float32 | float64](number F) cell {
	literal, err := json.Marshal(number)
	if err == nil {
		return numberCell(string(literal))
	}
	c := textCell(fmt.Sprint(number))
	if math.IsNaN(float64(number)) {
		c.format = func() string { return "" } // It is how pandas says that a cell is empty.
	}
	return c
}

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
		id := v.ByteArray()
		return textCell(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])), true
	case *format.Float16Type:
		return floatCell(float16(binary.LittleEndian.Uint16(v.ByteArray()))), true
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

// float16 reads IEEE 754's binary16.
func float16(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1F), float64(bits&0x3FF)
	magnitude := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent == 0x1F && fraction == 0:
		magnitude = math.Inf(1)
	case exponent == 0x1F:
		return math.NaN()
	}
	if bits>>15 == 1 {
		return -magnitude
	}
	return magnitude
}
