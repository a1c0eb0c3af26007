package weights

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
)

func withHeader(header string, dataBytes int) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + strings.Repeat("\x00", dataBytes)
}

const entryA = `"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}`

var badSafetensors = []struct{ content, want string }{
	{"", "is empty"},
	{"abc", "truncated"},
	{"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"},
	{"\ufeff\n<!DOCTYPE html><html>", "web page"},
	{"PK\x03\x04\x00\x00\x08\x08\x00\x00", "torch.save"},
	{"Entry not found", "length of a header"},
	{withHeader("{"+entryA+"}", 0)[:20], "inside its header"},
	{withHeader("{"+entryA+"}", 5), "the last 3 bytes are missing"},
	{withHeader("{"+entryA+"}", 9), "1 bytes follow"},
	{withHeader("{"+entryA, 8), "not JSON"},
	{withHeader("[]", 0), "not a JSON object"},
	{withHeader("{"+entryA+","+entryA+"}", 8), "listed twice"},
	{withHeader("{"+entryA+`,"b":{"dtype":"F32","shape":[2],"data_offsets":[4,12]}}`, 12), `"b" overlaps`},
	{withHeader("{"+entryA+`,"b":{"dtype":"F32","shape":[],"data_offsets":[12,16]}}`, 16), "gap of 4 bytes"},
	{withHeader(`{"a":{"dtype":"F32","shape":[3],"data_offsets":[0,8]}}`, 8), "needs 12 bytes"},
	{withHeader(`{"a":{"dtype":"F32","shape":[2],"data_offsets":[-8,0]}}`, 8), "offsets [-8 0]"},
	{withHeader(`{"a":{"dtype":"F32","shape":[-1,-2],"data_offsets":[0,8]}}`, 8), "impossible shape"},
	{withHeader(`{"a":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}}`, 0), "impossible shape"},
	{withHeader(`{"a\n":{"dtype":"F4","shape":[2],"data_offsets":[0,1]}}`, 1), `type "F4"`},
	{withHeader(`{"a":{"dtype":"F32","data_offsets":[0,4]}}`, 4), "a shape"},
}

func TestOpenSafetensorsNamesTheFault(t *testing.T) {
	for _, bad := range badSafetensors {
		path := tempFile(t, bad.content)
		_, err := OpenSafetensors(path)
		wantError(t, err, path, bad.want)
	}
	_, err := OpenSafetensors(t.TempDir())
	wantError(t, err, "not a regular file")
	_, err = OpenSafetensors("testdata/floats.safetensors", "testdata/floats.safetensors")
	wantError(t, err, "repeats tensor")
}

func TestSetJoinsFiles(t *testing.T) {
	set := openSet(t, "testdata/floats.safetensors", tempFile(t, withHeader("{"+entryA+"}", 8)))
	if want := []string{"BF16", "BF16 widened", "F16", "F16 widened", "F32", "F64", "I64", "a", "empty", "scalar"}; !slices.Equal(set.Names(), want) {
		t.Errorf("names are %q, want %q", set.Names(), want)
	}
	if integers := tensorOf(t, set, "I64"); integers.IsFloat() || !slices.Equal(integers.Shape, []int{2, 3}) {
		t.Errorf("the integers are %s %v", integers.DType, integers.Shape)
	}
	if scalar, empty := tensorOf(t, set, "scalar").Float32s(), tensorOf(t, set, "empty").Float32s(); !slices.Equal(scalar, []float32{2.5}) || len(empty) != 0 {
		t.Errorf("the scalar is %v and the empty tensor %v", scalar, empty)
	}
}

func TestWriteSafetensorsRoundTrip(t *testing.T) {
	long := randomFloats(1, 1<<18+3)
	path := filepath.Join(t.TempDir(), "out")
	tensors := []Tensor{
		{Name: "byte", DType: "U8", Data: []byte{9}},
		{Name: "empty", DType: "F16", Shape: []int{0, 2}},
		{Name: "long", DType: "F32", Shape: []int{len(long)}},
	}
	testutil.Check(WriteSafetensors(path, tensors, func(Tensor) ([]float32, error) { return long, nil }))
	set := openSet(t, path)
	if tensorOf(t, set, "byte").Data[0] != 9 || tensorOf(t, set, "empty").Len() != 0 || !slices.Equal(tensorOf(t, set, "long").Float32s(), long) {
		t.Error("the tensors read back differ")
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	values := func(tensor Tensor) ([]float32, error) {
		if tensor.Name == "failing" {
			return nil, errors.New("gave up")
		}
		return []float32{1}, nil
	}
	for want, second := range map[string]Tensor{
		"gave up":        {Name: "failing", DType: "F32"},
		"is taken":       {Name: "first", DType: "F32"},
		"needs 2 values": {Name: "b", DType: "F32", Shape: []int{2}},
		"needs 4 bytes":  {Name: "b", DType: "F32", Data: []byte{1}},
		"has no data":    {Name: "b", DType: "I8"},
	} {
		path := tempFile(t, "old")
		wantError(t, WriteSafetensors(path, []Tensor{{Name: "first", DType: "F32"}, second}, values), want)
		if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 || contentOf(t, path) != "old" {
			t.Errorf("%s: the folder now holds %v", want, entries)
		}
	}
}

func FuzzSafetensors(f *testing.F) {
	f.Add([]byte(withHeader(`{"__metadata__":{},`+entryA+"}", 8)))
	for _, bad := range badSafetensors {
		f.Add([]byte(bad.content))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		tensors, _ := parseSafetensors(file)
		for _, tensor := range tensors {
			checkReadable(t, tensor)
		}
	})
}

func checkReadable(t *testing.T, tensor Tensor) {
	if len(tensor.Data) != tensor.Len()*elementBytes[tensor.DType] {
		t.Fatalf("%s %v has %d bytes", tensor.DType, tensor.Shape, len(tensor.Data))
	}
	if tensor.IsFloat() {
		tensor.Float32s()
	}
}
