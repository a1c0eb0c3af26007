package weights

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/internal/testutil"
)

func TestReadTorchReadsWhatTorchSaved(t *testing.T) {
	tensor := func(name string, shape []int, values ...float32) Tensor {
		return Tensor{Name: name, DType: "F32", Shape: shape, Data: appendFloats(nil, "F32", values)}
	}
	integers := func(values ...int64) (list []any) {
		for _, value := range values {
			list = append(list, value)
		}
		return list
	}
	var many []any
	for number := range 300 {
		many = append(many, strconv.Itoa(number))
	}
	// The values that scripts/oracles/record_weights.py saves.
	want := map[string]any{
		"head": map[string]any{
			"q.weight": tensor("q.weight", []int{2, 3}, 0, 1, 2, 3, 4, 5),
			"q.bias":   tensor("q.bias", []int{2}, -1.5, 0.25),
		},
		"base": "Qwen/Qwen3.5-0.8B-Base", "base_revision": nil, "temperature": 2.3510958125672174,
		"switches": []any{true, false},
		"integers": integers(0, 255, 256, 65536, -1, 1<<31, -1<<31-1, math.MaxInt64, math.MinInt64),
		"text":     "naïve 😀",
		"tuples":   []any{integers(), integers(1), integers(1, 2, 3), integers(1, 2, 3, 4)},
		"keys":     map[string]any{"1": "one", "0.5": "half", "null": "none"},
		"shared":   []any{[]any{"twice"}, []any{"twice"}},
		"many":     many,
		"views": map[string]any{
			"transposed": tensor("transposed", []int{4, 3}, 0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11),
			"window":     tensor("window", []int{2, 2}, 4, 6, 8, 10),
			"scalar":     tensor("scalar", nil, 11),
			"empty":      tensor("empty", []int{0, 4}),
		},
	}
	for _, file := range []string{"testdata/head.pt", "testdata/protocol4.pt"} {
		got, err := ReadTorch(file)
		testutil.Check(err)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Tensor{}), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s", file, diff)
		}
	}
}

// torchFile packs a pickle, a storage "0" of 12 zeros, and any other names and contents.
func torchFile(pickle string, others ...string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	entries := append([]string{"data.pkl", pickle, "data/0", strings.Repeat("\x00", 48)}, others...)
	for i := 0; i < len(entries); i += 2 {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: "head/" + entries[i]})
		testutil.Check(err)
		_, err = io.WriteString(entry, entries[i+1])
		testutil.Check(err)
	}
	testutil.Check(archive.Close())
	return packed.String()
}

// inDict returns the pickle of {"k": value}.
func inDict(value string) string { return "\x80\x02}\x8c\x01k" + value + "s." }

// vectorOf returns the pickle of a one-axis tensor, from those of its size and stride.
func vectorOf(storage, size, stride string) string {
	return inDict("ctorch._utils\n_rebuild_tensor_v2\n((\x8c\x07storagectorch\nFloatStorage\n\x8c\x01" + storage +
		"\x8c\x03cpuK\x0ctQK\x00" + size + "\x85" + stride + "\x85\x89}tR")
}

var badPickles = []struct{ pickle, want string }{
	{inDict("cbuiltins\nprint\n)R"), `"builtins.print"`},
	{inDict("\x8c\x08builtins\x8c\x05print\x93)R"), `"builtins.print"`},
	{inDict("(ibuiltins\nprint\n"), "opcode 0x69"},
	{inDict("ctorch\nFloatStorage\n)R"), "malformed"},
	{inDict("ctorch\nFloatStorage\n"), "not plain data"},
	{inDict("h\x05"), "malformed"},
	{inDict("X\xff\xff\xff\x7f"), "truncated"},
	{inDict("\x8a\x09\x00\x00\x00\x00\x00\x00\x00\x00\x01"), "more than 64 bits"},
	{inDict("]q\x00h\x00a"), "contains itself"},
	{inDict("N" + strings.Repeat("\x85", 100)), "nests more than 64"},
	{inDict("N" + strings.Repeat("q\x00h\x00\x86", 40)), "expands to more than"},
	{inDict("}(K\x01N\x8c\x011Nu"), `key "1" twice`},
	{inDict("})Ns"), "not text or a number"},
	{vectorOf("0", "K\x0d", "K\x01"), "past the end"},
	{vectorOf("0", "K\x02", "J\xff\xff\xff\xff"), "not a plain float32 tensor"},
	{vectorOf("0", "J\x00\x00\x00\x08", "K\x00"), "unpacks to more than"},
	{vectorOf("1", "K\x01", "K\x01"), `no entry "data/1"`},
	{"\x80\x02].", "not hold a dict"},
	{"\x80\x02}", "truncated"},
	{"N(.", "malformed"},
}

func TestReadTorchNamesTheFault(t *testing.T) {
	_, err := ReadTorch(tempFile(t, torchFile(vectorOf("0", "K\x0c", "K\x01"))))
	testutil.Check(err)
	for _, bad := range badPickles {
		_, err := ReadTorch(tempFile(t, torchFile(bad.pickle)))
		wantError(t, err, bad.want)
	}
	head := contentOf(t, "testdata/head.pt")
	for want, content := range map[string]string{
		`"argparse.Namespace"`: contentOf(t, "testdata/namespace.pt"),
		`"torch.HalfStorage"`:  contentOf(t, "testdata/half.pt"),
		"PyTorch 1.6":          contentOf(t, "testdata/legacy.pt"),
		"truncated":            head[:len(head)/2],
		"checksum":             strings.Replace(head, "Qwen3.5", "Qwen3.6", 1),
		"git lfs pull":         "version https://git-lfs.github.com/spec/v1\n",
		"byte order":           torchFile("}.", "byteorder", "big"),
		"two entries":          torchFile("}.", "data.pkl", "}."),
		"steps":                torchFile(strings.Repeat("(", maxPickleValues+1)),
		"more than the limit":  torchFile(strings.Repeat("(", maxPickleBytes+1)),
	} {
		_, err := ReadTorch(tempFile(t, content))
		wantError(t, err, want)
	}
	huge := tempFile(t, head)
	testutil.Check(os.Truncate(huge, maxTorchBytes+1))
	_, err = ReadTorch(huge)
	wantError(t, err, "over the limit")
}

// FuzzTorch mutates the pickle inside a sound archive, as a checksum would stop other changes.
func FuzzTorch(f *testing.F) {
	for _, file := range []string{"testdata/head.pt", "testdata/protocol4.pt"} {
		archive, err := zip.OpenReader(file)
		testutil.Check(err)
		pickle, err := fs.ReadFile(archive, strings.TrimSuffix(path.Base(file), ".pt")+"/data.pkl")
		testutil.Check(errors.Join(err, archive.Close()))
		f.Add(string(pickle))
	}
	f.Add(vectorOf("0", "K\x0c", "K\x01"))
	for _, bad := range badPickles {
		f.Add(bad.pickle)
	}
	f.Fuzz(func(t *testing.T, pickle string) {
		zeros := strings.Repeat("\x00", 48)
		file := torchFile(pickle, "data/1", zeros, "data/2", zeros)
		archive, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
		testutil.Check(err)
		root, _ := readTorchArchive(archive)
		checkPlain(t, root)
	})
}

func checkPlain(t *testing.T, value any) {
	switch value := value.(type) {
	case nil, bool, int64, float64, string:
	case Tensor:
		checkReadable(t, value)
	case []any:
		for _, item := range value {
			checkPlain(t, item)
		}
	case map[string]any:
		for _, item := range value {
			checkPlain(t, item)
		}
	default:
		t.Fatalf("the result holds a %T", value)
	}
}
