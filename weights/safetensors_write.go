package weights

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"gavel/internal/replace"
)

// WriteSafetensors writes the tensors, in order, to a file that appears complete or not at all.
//
// A tensor with Data is copied. For one without, values is called when its turn comes, and the
// result is rounded to the tensor's DType (F16, BF16 or F32), so only one tensor is in memory at a
// time. values may be nil if every tensor has Data.
func WriteSafetensors(path string, tensors []Tensor, values func(Tensor) ([]float32, error)) error {
	err := replace.Write(path, 0o644, func(file io.Writer) error { return writeSafetensors(file, tensors, values) })
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func writeSafetensors(file io.Writer, tensors []Tensor, values func(Tensor) ([]float32, error)) error {
	if err := writeHeader(file, tensors); err != nil {
		return err
	}
	for _, tensor := range tensors {
		if err := writeTensor(file, tensor, values); err != nil {
			return err
		}
	}
	return nil
}

func writeHeader(file io.Writer, tensors []Tensor) error {
	// transformers reads this mark to know the matrices' layout.
	entries := map[string]any{metadataKey: map[string]string{"format": "pt"}}
	position := 0
	for _, tensor := range tensors {
		length, err := tensor.byteLength()
		if err != nil {
			return err
		}
		if tensor.Data != nil && len(tensor.Data) != length {
			return fmt.Errorf("tensor %q needs %d bytes but has %d", tensor.Name, length, len(tensor.Data))
		}
		if _, taken := entries[tensor.Name]; taken {
			return fmt.Errorf("the name %q is taken", tensor.Name)
		}
		shape := append([]int{}, tensor.Shape...) // a scalar's shape is [], not null
		entries[tensor.Name] = headerEntry{tensor.DType, shape, []int{position, position + length}}
		position += length
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	for len(header)%lengthBytes != 0 {
		header = append(header, ' ')
	}
	_, err = file.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...))
	return err
}

func writeTensor(file io.Writer, tensor Tensor, values func(Tensor) ([]float32, error)) error {
	if tensor.Data != nil || tensor.Len() == 0 {
		_, err := file.Write(tensor.Data)
		return err
	}
	if values == nil || !tensor.IsFloat() || tensor.DType == "F64" {
		return fmt.Errorf("tensor %q of type %s has no data", tensor.Name, tensor.DType)
	}
	floats, err := values(tensor)
	if err != nil {
		return err
	}
	if len(floats) != tensor.Len() {
		return fmt.Errorf("tensor %q needs %d values but got %d", tensor.Name, tensor.Len(), len(floats))
	}
	var encoded []byte
	for chunk := range slices.Chunk(floats, 1<<18) {
		encoded = appendFloats(encoded[:0], tensor.DType, chunk)
		if _, err := file.Write(encoded); err != nil {
			return err
		}
	}
	return nil
}
