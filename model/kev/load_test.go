package kev

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/family"
	"gavel/model/family/familytest"
	"gavel/model/tiny"
	"gavel/weights"
)

const adapterWeightsFile = "adapter_model.safetensors"

func rewriteTensors(path string, edit func([]weights.Tensor) []weights.Tensor) {
	set := testutil.Must(weights.OpenSafetensors(path))
	defer set.Close()
	var tensors []weights.Tensor
	for _, name := range set.Names() {
		tensor, _ := set.Tensor(name)
		tensors = append(tensors, tensor)
	}
	testutil.Check(weights.WriteSafetensors(path, edit(tensors), nil))
}

func TestBadCheckpointsAreRefusedByName(t *testing.T) {
	take := func(from, name string) func() {
		return func() {
			testutil.Check(os.WriteFile(name, testutil.Must(os.ReadFile(filepath.Join(tiny.Dir(from), name))), 0o644))
		}
	}
	without := func(file, part string) func() {
		return func() {
			rewriteTensors(file, func(all []weights.Tensor) []weights.Tensor {
				return slices.DeleteFunc(all, func(t weights.Tensor) bool { return strings.Contains(t.Name, part) })
			})
		}
	}
	for _, c := range []struct {
		from, want string
		spoil      func()
	}{
		{"kev-qwen3", "another base", func() {
			rewriteTensors(adapterWeightsFile, func(all []weights.Tensor) []weights.Tensor {
				for i, t := range all {
					if strings.Contains(t.Name, "lora_A") {
						all[i].Shape, all[i].Data = []int{t.Shape[0], t.Shape[1] / 2}, t.Data[:len(t.Data)/2]
					}
				}
				return all
			})
		}},
		{"kev-qwen3", "it names other", func() {
			testutil.Check(os.Mkdir("other", 0o755))
			familytest.ReplaceIn(adapterConfigFile, `"base_model_name_or_path": "base"`, `"base_model_name_or_path": "other"`)
		}},
		{"kev-qwen3", "targets layers.1.mlp.up_proj", without(adapterWeightsFile, "layers.1.mlp.up_proj")},
		{"kev-qwen3", "layers.9.mlp", func() { familytest.ReplaceIn(adapterWeightsFile, "layers.1.mlp", "layers.9.mlp"); untarget() }},
		{"kev-qwen3", "there is no adapter_config.json", func() { testutil.Check(os.Remove(adapterConfigFile)) }},
		{"kev-qwen3", "no folder here", func() { testutil.Check(os.RemoveAll("base")) }},
		{"kev-full", "weights are full", take("kev-qwen3", adapterConfigFile)},
		{"kev-full", "lack the tensor layers.2.mlp.down_proj.weight", without("model.safetensors", "layers.2.mlp.down")},
		{"kev-full", "tensor stray.weight", func() {
			rewriteTensors("model.safetensors", func(all []weights.Tensor) []weights.Tensor {
				stray := all[0]
				stray.Name = "stray.weight"
				return append(all, stray)
			})
		}},
		{"kev-sharded", "has no file model-00002-of-00003.safetensors", func() { testutil.Check(os.Remove("model-00002-of-00003.safetensors")) }},
		{"kev-full", "research mode option_isolation", func() { turnOn("option_isolation") }},
		{"kev-full", "research mode special_embeddings", func() { turnOn("special_embeddings") }},
		{"kev-full", "collections.defaultdict", func() { editHead("OrderedDict", "defaultdict") }},
		{"kev-full", "<|box_start|>", func() { familytest.ReplaceIn("tokenizer.json", "<|box_start|>", "<|box_begin|>") }},
	} {
		t.Run(c.want, func(t *testing.T) {
			dir := familytest.CopyTiny(t, c.from)
			t.Chdir(dir)
			c.spoil()
			_, err := familytest.Load(t, "kev", dir, familytest.CPU(t), family.Options{})
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v", err)
			}
		})
	}
}

// untarget empties the adapter's list of modules, so that none counts as missing.
func untarget() {
	var config map[string]any
	testutil.Check(json.Unmarshal(testutil.Must(os.ReadFile(adapterConfigFile)), &config))
	config["target_modules"] = []string{"nothing"}
	testutil.Check(os.WriteFile(adapterConfigFile, testutil.Must(json.Marshal(config)), 0o644))
}

func editHead(old, new string) {
	editPickle(func(pickle []byte) []byte { return bytes.ReplaceAll(pickle, []byte(old), []byte(new)) })
}

// turnOn changes the first False after a key to True.
func turnOn(key string) {
	editPickle(func(pickle []byte) []byte {
		at := bytes.Index(pickle, []byte(key))
		pickle[at+bytes.IndexByte(pickle[at:], 0x89)] = 0x88
		return pickle
	})
}

func editPickle(edit func([]byte) []byte) {
	old := testutil.Must(os.ReadFile(headName))
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, file := range testutil.Must(zip.NewReader(bytes.NewReader(old), int64(len(old)))).File {
		data := testutil.Must(io.ReadAll(testutil.Must(file.Open())))
		if strings.HasSuffix(file.Name, "data.pkl") {
			data = edit(data)
		}
		testutil.Must(testutil.Must(archive.CreateHeader(&zip.FileHeader{Name: file.Name})).Write(data))
	}
	testutil.Check(archive.Close())
	testutil.Check(os.WriteFile(headName, out.Bytes(), 0o644))
}

func requestAbout(state string) *model.Request {
	return &model.Request{State: model.Text(state), Questions: []model.Question{
		{ID: "q", Type: model.Choice, Instructions: model.Text("Which?"), Options: []model.Option{{Label: "a"}, {Label: "b"}}},
	}}
}

func TestUpstreamsLimitOnTheState(t *testing.T) {
	m := familytest.LoadTiny(t, "kev-qwen35", familytest.CPU(t), family.Options{})
	request := requestAbout(strings.Repeat("7", maxStateTokens)) // a token for each digit, and the delimiter
	read := 0
	run := func(_ context.Context, rows []model.Row) ([]model.Output, error) {
		read = len(rows[0].Prefix)
		return []model.Output{{Logits: []float32{0, 1}}}, nil
	}
	_, err := m.Answer(t.Context(), request, run)
	if refusal, ok := errors.AsType[*model.TooLongError](err); !ok || refusal.Tokens != 65537 || refusal.Limit != 65536 {
		t.Errorf("got %v", err)
	}
	request.Overflow = model.OverflowTruncate
	if usage := testutil.Must(m.Answer(t.Context(), request, run)).Usage; read != 65536 ||
		usage.StateTokensDropped != 1 || len(usage.Truncated) != 1 {
		t.Errorf("read %d tokens, with usage %+v", read, usage)
	}
}
