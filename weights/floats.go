package weights

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/gomlx/compute/dtypes/float16"
)

// float16Table holds every half-precision value: a look-up has no branch for subnormals,
// which real weights are full of.
var float16Table = sync.OnceValue(func() *[1 << 16]float32 {
	var table [1 << 16]float32
	for bits := range table {
		table[bits] = float16.Float16(bits).Float32()
	}
	return &table
})

func decodeFloat16(dst []float32, src []byte) {
	table := float16Table()
	for ; len(dst) >= 4 && len(src) >= 8; dst, src = dst[4:], src[8:] {
		four := binary.LittleEndian.Uint64(src)
		dst[0] = table[uint16(four)]
		dst[1] = table[uint16(four>>16)]
		dst[2] = table[uint16(four>>32)]
		dst[3] = table[uint16(four>>48)]
	}
	for i := range dst {
		dst[i] = table[binary.LittleEndian.Uint16(src[2*i:])]
	}
}

func decodeBFloat16(dst []float32, src []byte) {
	const upper = 0xffff0000
	for ; len(dst) >= 4 && len(src) >= 8; dst, src = dst[4:], src[8:] {
		four := binary.LittleEndian.Uint64(src)
		dst[0] = math.Float32frombits(uint32(four) << 16)
		dst[1] = math.Float32frombits(uint32(four) & upper)
		dst[2] = math.Float32frombits(uint32(four>>32) << 16)
		dst[3] = math.Float32frombits(uint32(four>>32) & upper)
	}
	for i := range dst {
		dst[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[2*i:])) << 16)
	}
}

func decodeFloat32(dst []float32, src []byte) {
	for ; len(dst) >= 1 && len(src) >= 4; dst, src = dst[1:], src[4:] {
		dst[0] = math.Float32frombits(binary.LittleEndian.Uint32(src))
	}
}

// appendFloats appends values as F16, BF16 or F32, rounded to nearest with ties to even.
func appendFloats(dst []byte, dtype string, values []float32) []byte {
	switch dtype {
	case "F16":
		for _, value := range values {
			dst = binary.LittleEndian.AppendUint16(dst, roundToFloat16(value))
		}
	case "BF16":
		for _, value := range values {
			dst = binary.LittleEndian.AppendUint16(dst, roundToBFloat16(value))
		}
	default:
		for _, value := range values {
			dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(value))
		}
	}
	return dst
}

// roundToFloat16 mends float16.FromFloat32, which gives 0 for values that should round up to the
// smallest normal number.
func roundToFloat16(value float32) uint16 {
	const smallestNormal, halfStep = 0x1p-14, 0x1p-25
	if size := math.Abs(float64(value)); size >= smallestNormal-halfStep && size < smallestNormal {
		value = float32(math.Copysign(smallestNormal, float64(value)))
	}
	return uint16(float16.FromFloat32(value))
}

func roundToBFloat16(value float32) uint16 {
	if math.IsNaN(float64(value)) {
		return 0x7fc0
	}
	bits := math.Float32bits(value)
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}
