package bert

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/device"
	"gavel/weights"
)

func load(t *testing.T, source weights.Source) (*Embedder, error) {
	t.Helper()
	cpu, err := device.Open(device.CPU, device.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cpu.Close)
	return Load(t.Context(), source, cpu)
}

// edited is the tiny checkpoint with one change in one file.
func edited(t *testing.T, name, old, replacement string) weights.Source {
	t.Helper()
	dir := t.TempDir()
	copyErr := os.CopyFS(dir, os.DirFS("testdata/tiny"))
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil || copyErr != nil || !strings.Contains(string(data), old) {
		t.Fatal(name, "lacks", old, err, copyErr)
	}
	if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.Replace(string(data), old, replacement, 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	return weights.Folder(dir)
}

type recorded struct {
	Text   string
	Tokens []int32
	Vector []float32
}

func readRecording(t *testing.T, name string) (cases []recorded) {
	t.Helper()
	file, err := os.Open("testdata/" + name + ".jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	inflated, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for lines := json.NewDecoder(inflated); ; {
		var c recorded
		if err := lines.Decode(&c); errors.Is(err, io.EOF) {
			return cases[1:] // after the header
		} else if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
}

func compare(t *testing.T, source weights.Source, recording string) {
	e, err := load(t, source)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	cases := readRecording(t, recording)
	var texts []string
	for _, c := range cases {
		texts = append(texts, c.Text)
	}
	vectors, cut, err := e.Embed(t.Context(), texts)
	full := slices.DeleteFunc(slices.Clone(cases), func(c recorded) bool { return len(c.Tokens) < e.Longest() })
	if err != nil || cut != len(full) {
		t.Fatalf("%d texts were cut, want %d: %v", cut, len(full), err)
	}
	var worst float64
	for i, c := range cases {
		tokens := testutil.Must(e.Tokenizer.Encode(c.Text))
		row := e.row(tokens[:min(len(tokens), e.Capacity())])
		if !slices.Equal(row, c.Tokens) {
			t.Errorf("%q has the tokens %v, want %v", c.Text, row, c.Tokens)
		}
		for j, want := range c.Vector {
			worst = max(worst, math.Abs(float64(vectors[i][j]-want)))
		}
	}
	if t.Logf("largest difference over %d texts: %.1e", len(cases), worst); !(worst < 1e-5) {
		t.Error("the vectors differ")
	}
}

func TestVectorsAreThoseOfSentenceTransformers(t *testing.T) {
	t.Run("mean", func(t *testing.T) { compare(t, weights.Folder("testdata/tiny"), "mean_tokens") })
	t.Run("first token", func(t *testing.T) {
		compare(t, edited(t, "1_Pooling/config.json", `"pooling_mode_mean_tokens": true`, `"pooling_mode": "cls"`), "cls_token")
	})
}

func TestPackedTextsGetTheVectorsThatTheyGetAlone(t *testing.T) {
	e := testutil.Must(load(t, weights.Folder("testdata/tiny")))
	defer e.Close()
	var rows [][]int32
	for i := range 90 {
		rows = append(rows, e.row(slices.Repeat([]int32{int32(5 + i)}, i*37%50)))
	}
	for i, got := range testutil.Must(e.Run(t.Context(), rows)) {
		for j, want := range testutil.Must(e.Run(t.Context(), rows[i:i+1]))[0] {
			if !(math.Abs(float64(got[j]-want)) < 1e-5) {
				t.Fatalf("row %d has %v, want %v", i, got[j], want)
			}
		}
	}
}

func TestRowsHoldEveryToken(t *testing.T) {
	e := testutil.Must(load(t, weights.Folder("testdata/tiny")))
	defer e.Close()
	for length, wantRows := range map[int]int{0: 1, 1: 1, 126: 1, 127: 2, 252: 2, 1000: 8} {
		tokens := make([]int32, length)
		for i := range tokens {
			tokens[i] = int32(i)
		}
		var joined []int32
		rows := e.Rows(tokens)
		for _, row := range rows {
			joined = append(joined, row[1:len(row)-1]...)
			if len(row) > e.Longest() || len(row) < len(rows[0]) || len(row) > len(rows[0])+1 {
				t.Errorf("%d tokens gave rows of %d and %d", length, len(rows[0]), len(row))
			}
		}
		if len(rows) != wantRows || !slices.Equal(joined, tokens) {
			t.Errorf("%d tokens gave %d rows that hold %d", length, len(rows), len(joined))
		}
	}
}

func TestThePrefixComesFromTheNameOrTheDefaultPrompt(t *testing.T) {
	for _, c := range []struct{ folder, settings, want string }{
		{"e5-small-v2", "{}", "query: "},
		{"models--intfloat--multilingual-e5-base", "{}", "query: "},
		{"ae5-smaller", `{"prompts": {"query": "q: "}, "default_prompt_name": null}`, ""},
		{"other", `{"prompts": {"sort": "in "}, "default_prompt_name": "sort"}`, "in "},
	} {
		dir := filepath.Join(t.TempDir(), c.folder)
		testutil.Check(os.CopyFS(dir, os.DirFS("testdata/tiny")))
		testutil.Check(os.WriteFile(filepath.Join(dir, "config_sentence_transformers.json"), []byte(c.settings), 0o644))
		e := testutil.Must(load(t, weights.Folder(dir)))
		row := e.Rows(testutil.Must(e.Tokenizer.Encode("the ferry")))[0]
		want := testutil.Must(e.Tokenizer.Encode("[CLS]" + c.want + "the ferry[SEP]"))
		if !slices.Equal(row, want) {
			t.Errorf("%s gave %v, want %v", c.folder, row, want)
		}
		testutil.Check(e.Close())
	}
}

func TestOtherModelsAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ file, old, replacement, want string }{
		{"config.json", `"bert"`, `"mpnet"`, "mpnet"},
		{"config.json", `"gelu"`, `"relu"`, "relu"},
		{"config.json", `"num_attention_heads": 3`, `"num_attention_heads": 5`, "5 heads"},
		{"config.json", `"num_hidden_layers": 2`, `"num_hidden_layers": 1`, "encoder.layer.1"},
		{"modules.json", "models.Pooling", "models.Dense", "Dense"},
		{"1_Pooling/config.json", "mean_tokens", "max_tokens", "max_tokens"},
		{"tokenizer.json", "BertPreTokenizer", "Digits", "Digits"},
		{"tokenizer.json", `"unk_token":"[UNK]"`, `"unk_token":"<unk>"`, "unk_token"},
	} {
		if _, err := load(t, edited(t, c.file, c.old, c.replacement)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %q", c.replacement, err, c.want)
		}
	}
}
