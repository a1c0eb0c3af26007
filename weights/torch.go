package weights

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	maxTorchBytes  = 256 << 20 // of the file, and of what is unpacked from it
	maxPickleBytes = 16 << 20
	maxTorchDepth  = 64
)

// ReadTorch reads a dict that torch.save wrote, such as a head.pt, and runs none of its code.
//
// Values are map[string]any, []any (lists and tuples), string, bool, int64, float64, nil and
// Tensor (F32, named by its key). A key that is a number, a bool or None is written as in JSON.
// A file that needs any other Python class, or more than 256 MiB, is refused.
func ReadTorch(path string) (map[string]any, error) {
	data, err := readSmall(path, maxTorchBytes)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(data, []byte("PK")) {
		cause := errors.New("not the zip archive of PyTorch 1.6 and later")
		return nil, unreadable(path, "output of torch.save", data, cause)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, unreadable(path, "output of torch.save", data, errors.New("the archive is truncated or damaged"))
	}
	root, err := readTorchArchive(archive)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w: "+
			"download it again, or save a dict of plain values and float32 tensors", path, err)
	}
	return root, nil
}

// torchArchive turns a pickle's description into Go values, within a budget.
type torchArchive struct {
	entries    map[string]*zip.File // by name inside the archive's one folder
	storages   map[string][]byte
	bytesLeft  int
	valuesLeft int
}

func readTorchArchive(reader *zip.Reader) (map[string]any, error) {
	a := &torchArchive{
		entries:    map[string]*zip.File{},
		storages:   map[string][]byte{},
		bytesLeft:  maxTorchBytes,
		valuesLeft: maxPickleValues,
	}
	for _, file := range reader.File {
		_, name, _ := strings.Cut(file.Name, "/")
		if a.entries[name] != nil && name != "" {
			return nil, fmt.Errorf("it has two entries named %q", name)
		}
		a.entries[name] = file
	}
	if a.entries["byteorder"] != nil {
		if order, err := a.unpack("byteorder", 16); err != nil || string(order) != "little" {
			return nil, errors.New("its byte order is not little-endian")
		}
	}
	pickle, err := a.unpack("data.pkl", maxPickleBytes)
	if err != nil {
		return nil, err
	}
	described, err := unpickle(pickle)
	if err != nil {
		return nil, err
	}
	dict, isDict := described.(*pickledDict)
	if !isDict {
		return nil, errors.New("it does not hold a dict")
	}
	return a.dict(dict, 0)
}

func (a *torchArchive) unpack(name string, limit int) ([]byte, error) {
	entry := a.entries[name]
	if entry == nil {
		return nil, fmt.Errorf("it has no entry %.100q", name)
	}
	if entry.UncompressedSize64 > uint64(limit) {
		return nil, fmt.Errorf("its entry %q unpacks to more than the limit of %d bytes", name, limit)
	}
	a.bytesLeft -= int(entry.UncompressedSize64)
	// The zip reader stops at the declared size, and checks the CRC.
	reader, err := entry.Open()
	if err != nil {
		return nil, fmt.Errorf("its entry %q is damaged (%w)", name, err)
	}
	defer reader.Close()
	data, err := io.ReadAll(reader)
	if err != nil {
		return nil, fmt.Errorf("its entry %q is damaged (%w)", name, err)
	}
	return data, nil
}

func (a *torchArchive) convert(value any, key string, depth int) (any, error) {
	if depth > maxTorchDepth {
		return nil, fmt.Errorf("it nests more than %d deep, or contains itself", maxTorchDepth)
	}
	a.valuesLeft--
	if a.valuesLeft < 0 {
		return nil, fmt.Errorf("it expands to more than %d values", maxPickleValues)
	}
	switch value := value.(type) {
	case nil, bool, int64, float64, string:
		return value, nil
	case pickledTuple:
		return a.list(value, key, depth)
	case *pickledList:
		return a.list(value.items, key, depth)
	case *pickledDict:
		return a.dict(value, depth)
	case pickledTensor:
		return a.tensor(value, key)
	}
	return nil, fmt.Errorf("the value of %.100q is not plain data", key)
}

func (a *torchArchive) list(items []any, key string, depth int) ([]any, error) {
	list := []any{}
	for _, item := range items {
		value, err := a.convert(item, key, depth+1)
		if err != nil {
			return nil, err
		}
		list = append(list, value)
	}
	return list, nil
}

func (a *torchArchive) dict(described *pickledDict, depth int) (map[string]any, error) {
	dict := map[string]any{}
	for pair := range slices.Chunk(described.keysAndValues, 2) {
		var key string
		switch scalar := pair[0].(type) {
		case nil:
			key = "null"
		case string:
			key = scalar
		case bool, int64, float64:
			key = fmt.Sprint(scalar)
		default:
			return nil, errors.New("a dict has a key that is not text or a number")
		}
		// Hashing a long key that many dicts share would take time out of all proportion.
		a.bytesLeft -= len(key)
		if a.bytesLeft < 0 {
			return nil, errTorchTooLarge
		}
		if _, taken := dict[key]; taken {
			return nil, fmt.Errorf("a dict has the key %.100q twice", key)
		}
		value, err := a.convert(pair[1], key, depth+1)
		if err != nil {
			return nil, err
		}
		dict[key] = value
	}
	return dict, nil
}
