package ops

import (
	"unsafe"

	"gavel/model/internal/quant"
)

// Format is the number type of a weight on a back end.
type Format string

// The formats, by the names of the precisions.
const (
	FP32  Format = "fp32"
	FP16  Format = "fp16"
	Int16 Format = "int16"
	BF16  Format = "bf16"
	Int8  Format = "int8"
)

// BlockRows is how many rows [Weight.Rows] hands out at a time.
const BlockRows = 64

// Weight is a tensor of a checkpoint. A back end reads it when it first needs it,
// so a load holds no matrix twice.
type Weight struct {
	Name string
	Shape
	Format Format
	// Rows hands out the values in fp32, from several goroutines. use may overwrite them.
	Rows func(use func(first int, rows []float32))
	// Keep fills parts with the form of the weight that a back end has named: from
	// an earlier start if it can, and else by calling prepare.
	Keep func(form string, parts [][]byte, prepare func())
	// Map, if set, returns what Keep has stored of a form, with no copy, or nil.
	Map func(form string, size int) (data []byte, unmap func())
	// Transform is set for Int8.
	Transform *quant.Transform
}

// Values reads a whole weight, or returns nil for none.
func (w *Weight) Values() []float32 {
	if w == nil {
		return nil
	}
	values := make([]float32, w.Size())
	w.Rows(func(first int, rows []float32) { copy(values[first*(w.Size()/w.Dims[0]):], rows) })
	return values
}

// Bytes is the memory of some numbers, for Keep.
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}
