package weights

import (
	"bytes"
	"encoding/binary"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"gavel/internal/machine"
	"gavel/internal/testutil"
)

func sameBits(a, b float32) bool {
	return math.Float32bits(a) == math.Float32bits(b) || (math.IsNaN(float64(a)) && math.IsNaN(float64(b)))
}

func TestReadWidensAsTorchDoes(t *testing.T) {
	set := openSet(t, "testdata/floats.safetensors")
	for stored, widened := range map[string]string{"F16": "F16 widened", "BF16": "BF16 widened", "F64": "F32", "F32": "F32"} {
		raw := tensorOf(t, set, widened)
		want := make([]float32, raw.Len())
		testutil.Check(binary.Read(bytes.NewReader(raw.Data), binary.LittleEndian, want))
		tensor := tensorOf(t, set, stored)
		tensor.Data = append([]byte{0}, tensor.Data...)[1:] // at an odd address
		for offset := range 9 {
			got := make([]float32, len(want)-2*offset)
			if tensor.Read(got, offset); !slices.EqualFunc(got, want[offset:len(want)-offset], sameBits) {
				t.Errorf("%s from element %d differs from torch", stored, offset)
			}
		}
	}
}

func TestWriteRoundsAsTorchDoes(t *testing.T) {
	set := openSet(t, "testdata/floats.safetensors")
	values := tensorOf(t, set, "F32").Float32s()
	for _, dtype := range []string{"F16", "BF16", "F32"} {
		want := tensorOf(t, set, dtype).Float32s()
		got := Tensor{DType: dtype, Shape: []int{len(values)}, Data: appendFloats(nil, dtype, values)}.Float32s()
		for i := range want {
			if !sameBits(got[i], want[i]) {
				t.Errorf("%g as %s is %g, want %g", values[i], dtype, got[i], want[i])
			}
		}
	}
}

// plainFloat decodes a 16-bit float by its definition.
func plainFloat(bits uint16, fractionBits int) float32 {
	top := 1<<(15-fractionBits) - 1
	exponent, fraction := int(bits>>fractionBits)&top, math.Ldexp(float64(bits&(1<<fractionBits-1)), -fractionBits)
	value := math.Ldexp(1+fraction, exponent-top/2)
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, 1-top/2)
	case exponent == top && fraction == 0:
		value = math.Inf(1)
	case exponent == top:
		value = math.NaN()
	}
	return float32(math.Copysign(value, float64(int16(bits))))
}

func TestEverySixteenBitPattern(t *testing.T) {
	var data []byte
	for bits := range 1 << 16 {
		data = binary.LittleEndian.AppendUint16(data, uint16(bits))
	}
	for dtype, fractionBits := range map[string]int{"F16": 10, "BF16": 7} {
		tensor := Tensor{DType: dtype, Shape: []int{1 << 16}, Data: data}
		values := tensor.Float32s()
		tensor.Data = appendFloats(nil, dtype, values)
		again := tensor.Float32s()
		for bits := range values {
			if want := plainFloat(uint16(bits), fractionBits); !sameBits(values[bits], want) || !sameBits(again[bits], want) {
				t.Fatalf("%s %#04x reads as %g, and as %g once rewritten, want %g", dtype, bits, values[bits], again[bits], want)
			}
		}
	}
}

func TestReadPanicsOnMisuse(t *testing.T) {
	floats := Tensor{DType: "F16", Shape: []int{2}, Data: make([]byte, 4, 64)}
	wantPanic(t, "reading past the end", func() { floats.Read(make([]float32, 2), 1) })
	wantPanic(t, "reading before the start", func() { floats.Read(nil, -1) })
	wantPanic(t, "reading integers", func() { Tensor{DType: "I32", Data: make([]byte, 4)}.Float32s() })
}

func TestReleaseFreesPagesAndKeepsValues(t *testing.T) {
	const size = 64 << 20
	path := filepath.Join(t.TempDir(), "large.safetensors")
	testutil.Check(WriteSafetensors(path, []Tensor{{Name: "w", DType: "U8", Shape: []int{size}, Data: bytes.Repeat([]byte{7}, size)}}, nil))
	set := openSet(t, path)
	tensor := tensorOf(t, set, "w")
	for range 2 {
		if got := bytes.Count(tensor.Data, []byte{7}); got != size {
			t.Fatalf("%d of %d bytes are right", got, size)
		}
		before := machine.Resident()
		tensor.Release()
		if freed := before - machine.Resident(); runtime.GOOS == "linux" && freed < size/2 {
			t.Errorf("Release freed %d of %d bytes", freed, size)
		}
	}

	copied := tensor
	copied.Data = bytes.Clone(tensor.Data[:1<<20])
	copied.Release()
	testutil.Check(set.Close())
	tensor.Release()
	if bytes.Count(copied.Data, []byte{7}) != 1<<20 {
		t.Error("Release changed memory outside the mapping")
	}
}

func BenchmarkRead(b *testing.B) {
	const count = 1 << 22
	for _, dtype := range []string{"F16", "BF16", "F32"} {
		values := randomFloats(1, count)
		tensor := Tensor{DType: dtype, Shape: []int{count}, Data: appendFloats(nil, dtype, values)}
		b.Run(dtype, func(b *testing.B) {
			for b.Loop() {
				tensor.Read(values, 0)
			}
			b.ReportMetric(float64(b.N)*count/b.Elapsed().Seconds(), "values/s")
		})
	}
}

func TestARoundedTensorReadsAsBF16AndLeavesItsDataAlone(t *testing.T) {
	// 1 + 2⁻⁸ is a tie, which goes to the even neighbour.
	stored := Tensor{DType: "F32", Shape: []int{3}, Data: appendFloats(nil, "F32", []float32{1 + 1./256, 1 + 3./256, -1 - 1./200})}
	if got := stored.RoundedToBF16().Float32s(); got[0] != 1 || got[1] != 1+1./64 || got[2] != -1-1./128 || stored.Float32s()[0] == 1 {
		t.Errorf("got %v from %v", got, stored.Float32s())
	}
}
