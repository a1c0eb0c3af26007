package weights

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A safetensors file is an 8-byte length, a JSON header of that length, and the tensors' bytes
// with no gap or overlap.
const (
	lengthBytes = 8
	metadataKey = "__metadata__"
)

type headerEntry struct {
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets []int  `json:"data_offsets"`
}

// Set is the tensors of one or more memory-mapped safetensors files.
type Set struct {
	tensors map[string]Tensor
	files   []*mapping
}

// OpenSafetensors maps and validates the files. No two of them may hold the same name.
func OpenSafetensors(paths ...string) (*Set, error) {
	set := &Set{tensors: map[string]Tensor{}}
	for _, path := range paths {
		if err := set.add(path); err != nil {
			set.Close()
			return nil, err
		}
	}
	return set, nil
}

func (s *Set) add(path string) error {
	file, err := mapFile(path)
	if err != nil {
		return err
	}
	s.files = append(s.files, file)
	var tensors []Tensor
	file.guard(func() {
		tensors, err = parseSafetensors(file.data)
		if err != nil {
			err = unreadable(path, "safetensors", file.data, err)
		}
	})
	if err := cmp.Or(err, file.check()); err != nil {
		return err
	}
	for _, tensor := range tensors {
		if _, taken := s.tensors[tensor.Name]; taken {
			return fmt.Errorf("%s repeats tensor %q of an earlier file: use the shards of one checkpoint only",
				path, tensor.Name)
		}
		tensor.file = file
		s.tensors[tensor.Name] = tensor
	}
	return nil
}

// Names returns the tensors' names, sorted.
func (s *Set) Names() []string {
	return slices.Sorted(maps.Keys(s.tensors))
}

// Tensor returns the tensor with that name, and whether there is one.
func (s *Set) Tensor(name string) (Tensor, bool) {
	tensor, ok := s.tensors[name]
	return tensor, ok
}

// Close unmaps the files. The Data of their tensors must not be read afterwards.
func (s *Set) Close() error {
	var err error
	for _, file := range s.files {
		err = errors.Join(err, file.close())
	}
	s.tensors, s.files = nil, nil
	return err
}

func parseSafetensors(file []byte) ([]Tensor, error) {
	if bytes.HasPrefix(file, []byte("PK\x03\x04")) && !bytes.HasPrefix(file[4:], []byte("\x00\x00\x00\x00{")) {
		return nil, errors.New("it is a zip archive, such as torch.save writes")
	}
	if len(file) < lengthBytes {
		return nil, fmt.Errorf("truncated to %d bytes", len(file))
	}
	length, rest := binary.LittleEndian.Uint64(file), file[lengthBytes:]
	if length > maxJSONBytes {
		return nil, errors.New("it does not start with the length of a header")
	}
	if length > uint64(len(rest)) {
		return nil, fmt.Errorf("truncated to %d bytes, inside its header", len(file))
	}
	entries, err := parseHeader(rest[:length])
	if err != nil {
		return nil, fmt.Errorf("header: %w", err)
	}
	return placeTensors(entries, rest[length:])
}

// parseHeader reads entry by entry, since unmarshalling into a map would hide a repeated name.
func parseHeader(header []byte) (map[string]headerEntry, error) {
	if !json.Valid(header) {
		return nil, errors.New("not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(header))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, errors.New("not a JSON object")
	}
	entries := map[string]headerEntry{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		name, _ := token.(string)
		if name == metadataKey {
			if err := decoder.Decode(new(json.RawMessage)); err != nil {
				return nil, err
			}
			continue
		}
		var entry headerEntry
		if err := decoder.Decode(&entry); err != nil || entry.Shape == nil || len(entry.Offsets) != 2 {
			return nil, fmt.Errorf("tensor %q needs a dtype, a shape and two data_offsets", name)
		}
		if _, taken := entries[name]; taken {
			return nil, fmt.Errorf("tensor %q is listed twice", name)
		}
		entries[name] = entry
	}
	return entries, nil
}

// placeTensors checks that the entries tile data exactly.
func placeTensors(entries map[string]headerEntry, data []byte) ([]Tensor, error) {
	names := slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(slices.Compare(entries[a].Offsets, entries[b].Offsets), cmp.Compare(a, b))
	})
	tensors := make([]Tensor, 0, len(names))
	position := 0
	for _, name := range names {
		entry := entries[name]
		tensor := Tensor{Name: name, DType: entry.DType, Shape: entry.Shape}
		length, err := tensor.byteLength()
		start, end := entry.Offsets[0], entry.Offsets[1]
		switch {
		case err != nil:
			return nil, err
		case start < 0 || end < start || end-start != length:
			return nil, fmt.Errorf("tensor %q, %s %v, needs %d bytes but has the offsets %v",
				name, entry.DType, entry.Shape, length, entry.Offsets)
		case start < position:
			return nil, fmt.Errorf("tensor %q overlaps the one before it", name)
		case start > position:
			return nil, fmt.Errorf("a gap of %d bytes comes before tensor %q", start-position, name)
		case end > len(data):
			missing := entries[names[len(names)-1]].Offsets[1] - len(data)
			return nil, fmt.Errorf("truncated: the last %d bytes are missing", max(missing, end-len(data)))
		}
		tensor.Data = data[start:end:end]
		tensors = append(tensors, tensor)
		position = end
	}
	if position != len(data) {
		return nil, fmt.Errorf("%d bytes follow the last tensor", len(data)-position)
	}
	return tensors, nil
}
