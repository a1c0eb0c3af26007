package weights

import (
	"fmt"
)

const (
	float32Bytes = 4
	maxAxes      = 16
)

var errTorchTooLarge = fmt.Errorf("it unpacks to more than %d bytes", maxTorchBytes)

// tensorView is a tensor as PyTorch describes it: a strided window on a storage that others may share.
type tensorView struct {
	storage        string
	offset         int
	shape, strides []int
}

// tensor copies a view's elements out of its storage in row-major order.
func (a *torchArchive) tensor(described pickledTensor, name string) (Tensor, error) {
	view, ok := parseView(described.arguments)
	if !ok {
		return Tensor{}, fmt.Errorf("tensor %.100q is not a plain float32 tensor", name)
	}
	tensor := Tensor{Name: name, DType: "F32", Shape: view.shape}
	storage, unpacked := a.storages[view.storage]
	if !unpacked {
		var err error
		storage, err = a.unpack("data/"+view.storage, max(a.bytesLeft, 0))
		if err != nil {
			return Tensor{}, err
		}
		a.storages[view.storage] = storage
	}
	length, err := tensor.byteLength()
	if err != nil || length > a.bytesLeft {
		return Tensor{}, errTorchTooLarge
	}
	a.bytesLeft -= length
	tensor.Data = make([]byte, 0, length)
	if length == 0 {
		return tensor, nil
	}
	if view.lastElement() >= len(storage)/float32Bytes {
		return Tensor{}, fmt.Errorf("tensor %.100q reaches past the end of its data", name)
	}
	tensor.Data = view.gather(tensor.Data, storage, 0, view.offset)
	return tensor, nil
}

func (v tensorView) lastElement() int {
	last := v.offset
	for axis, size := range v.shape {
		last += (size - 1) * v.strides[axis]
	}
	return last
}

func (v tensorView) gather(dst, storage []byte, axis, element int) []byte {
	if axis == len(v.shape) {
		return append(dst, storage[element*float32Bytes:][:float32Bytes]...)
	}
	for i := range v.shape[axis] {
		dst = v.gather(dst, storage, axis+1, element+i*v.strides[axis])
	}
	return dst
}

// parseView reads (storage, offset, shape, strides, requires_grad, hooks), where the storage is
// ("storage", type, key, device, length). A seventh argument would mark a lazily negated tensor.
func parseView(arguments pickledTuple) (tensorView, bool) {
	if len(arguments) != 6 {
		return tensorView{}, false
	}
	reference, _ := arguments[0].(persistentID)
	storage, _ := reference.id.(pickledTuple)
	if len(storage) != 5 || storage[0] != "storage" || storage[1] != floatStorage {
		return tensorView{}, false
	}
	key, keyOK := storage[2].(string)
	offset, offsetOK := counts(arguments[1:2])
	shape, shapeOK := counts(arguments[2])
	strides, stridesOK := counts(arguments[3])
	if !keyOK || len(key) > 100 || !offsetOK || !shapeOK || !stridesOK || len(shape) != len(strides) {
		return tensorView{}, false
	}
	return tensorView{key, offset[0], shape, strides}, true
}

// counts reads a short tuple of integers small enough that lastElement cannot overflow.
func counts(value any) ([]int, bool) {
	items, ok := value.(pickledTuple)
	if !ok || len(items) > maxAxes {
		return nil, false
	}
	numbers := make([]int, len(items))
	for i, item := range items {
		number, ok := item.(int64)
		if !ok || number < 0 || number > maxTorchBytes {
			return nil, false
		}
		numbers[i] = int(number)
	}
	return numbers, true
}
