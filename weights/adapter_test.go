package weights

import (
	"encoding/json"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gavel/internal/testutil"
)

const (
	loraConfig  = "testdata/lora/adapter_config.json"
	loraWeights = "testdata/lora/adapter_model.safetensors"
)

func TestAdaptersMergeAsPEFTDoes(t *testing.T) {
	for kind, count := range map[string]int{"lora": 4, "rslora": 2, "partial": 1} {
		dir := filepath.Join("testdata", kind)
		adapter, err := OpenAdapter(dir+"/adapter_config.json", dir+"/adapter_model.safetensors")
		testutil.Check(err)
		if len(adapter.Modules()) != count {
			t.Errorf("%s adapts %q, want %d modules", kind, adapter.Modules(), count)
		}
		merged := openSet(t, dir+"/merged.safetensors")
		for _, module := range []string{"layers.0.mlp.up_proj", "layers.0.mlp.down_proj", "layers.1.mlp.up_proj", "layers.1.mlp.down_proj"} {
			before := tensorOf(t, merged, "before."+module)
			w := before.Float32s()
			a, b, adapted := adapter.Pair(module)
			if adapted != adapter.Targets(module) || adapted != slices.Contains(adapter.Modules(), module) {
				t.Errorf("%s: Pair, Targets and Modules disagree on %s", kind, module)
			}
			if adapted {
				MergeLoRA(w, a.Float32s(), b.Float32s(), before.Shape[0], before.Shape[1], adapter.Rank, adapter.Scale)
			}
			if diff := cmp.Diff(tensorOf(t, merged, "after."+module).Float32s(), w, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
				t.Errorf("%s, %s: %s", kind, module, diff)
			}
		}
		testutil.Check(adapter.Close())
	}
}

func configWith(t *testing.T, changes string) string {
	var config map[string]any
	testutil.Check(readJSON(loraConfig, &config))
	testutil.Check(json.Unmarshal([]byte(changes), &config))
	data, err := json.MarshalIndent(config, "", " ")
	testutil.Check(err)
	return tempFile(t, "\ufeff"+strings.ReplaceAll(string(data), "\n", "\r\n"))
}

func TestAdapterSettingsAreRefusedByName(t *testing.T) {
	for _, setting := range []string{
		`"use_dora": true`, `"rank_pattern": {"up_proj": 2}`, `"alpha_pattern": {"up_proj": 2}`,
		`"bias": "all"`, `"lora_bias": true`, `"modules_to_save": ["norm"]`, `"fan_in_fan_out": true`,
		`"trainable_token_indices": [0]`, `"layer_replication": [[0, 1]]`, `"init_lora_weights": "pissa"`,
		`"peft_type": "IA3"`, `"use_future_variant": true`, `"target_modules": ["q_proj"]`,
	} {
		_, err := OpenAdapter(configWith(t, "{"+setting+"}"), loraWeights)
		wantError(t, err, strings.Split(setting, `"`)[1])
	}
	for changes, want := range map[string]string{
		`{"r": 4}`: "rank 4", `{"r": 0}`: "r 0", `{"r": "3"}`: "not valid JSON",
		`{"peft_type": null}`: "no peft_type", `{"target_modules": "("}`: "regular expression",
	} {
		_, err := OpenAdapter(configWith(t, changes), loraWeights)
		wantError(t, err, want)
	}
}

func TestAdapterReadsItsSettings(t *testing.T) {
	config := configWith(t, `{"base_model_name_or_path": "Qwen/x", "init_lora_weights": true, "use_future_variant": false, "lora_dropout": 0.1}`)
	adapter, err := OpenAdapter(config, loraWeights)
	testutil.Check(err)
	defer adapter.Close()
	if adapter.Rank != 3 || adapter.Scale != 4 || !adapter.Targets("layers.2.mlp.up_proj") || adapter.Targets("layers.0.mlp.gate_up_proj") {
		t.Errorf("got %+v", adapter)
	}
}

func TestAdapterTensorsAreRefusedByName(t *testing.T) {
	matrix := func(name, dtype string, shape ...int) Tensor {
		tensor := Tensor{Name: name, DType: dtype, Shape: shape}
		tensor.Data = make([]byte, tensor.Len()*elementBytes[dtype])
		return tensor
	}
	const module = "base_model.model.layers.0.mlp.up_proj"
	a, b := matrix(module+suffixA, "F32", 3, 6), matrix(module+suffixB, "BF16", 10, 3)
	for want, tensors := range map[string][]Tensor{
		`lora_B.weight" is missing`: {a},
		`lora_A.weight" is missing`: {b},
		"lora_magnitude_vector":     {a, b, matrix(module+".lora_magnitude_vector", "F32", 10)},
		`"up_proj.lora_A.weight"`:   {a, b, matrix("up_proj"+suffixA, "F32", 3, 6)},
		"holds I8":                  {a, matrix(b.Name, "I8", 10, 3)},
		"shape [3 6 1]":             {matrix(a.Name, "F32", 3, 6, 1), b},
		"no tensors":                {},
	} {
		path := filepath.Join(t.TempDir(), "adapter")
		testutil.Check(WriteSafetensors(path, tensors, nil))
		_, err := OpenAdapter(loraConfig, path)
		wantError(t, err, want)
	}
}

func randomFloats(seed uint64, count int) []float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(0.1 * random.NormFloat64())
	}
	return values
}

func plainMergeLoRA(w, a, b []float32, out, in, rank int, scale float32) {
	for row := range out {
		for column := range in {
			var sum float64
			for r := range rank {
				sum += float64(b[row*rank+r]) * float64(a[r*in+column])
			}
			w[row*in+column] += float32(float64(scale) * sum)
		}
	}
}

func TestMergeLoRAEqualsItsPlainTwin(t *testing.T) {
	for _, size := range [][3]int{{1, 1, 1}, {7, 5, 3}, {256, 64, 16}, {515, 131, 16}, {3, 200, 70}, {0, 4, 2}} {
		out, in, rank := size[0], size[1], size[2]
		got, a, b := randomFloats(1, out*in), randomFloats(2, rank*in), randomFloats(3, out*rank)
		want := slices.Clone(got)
		MergeLoRA(got, a, b, out, in, rank, 1.5)
		plainMergeLoRA(want, a, b, out, in, rank, 1.5)
		if !slices.EqualFunc(got, want, func(x, y float32) bool { return x-y < 1e-6 && y-x < 1e-6 }) {
			t.Errorf("the results differ for out, in, rank = %v", size)
		}
	}
	wantPanic(t, "a wrong length", func() { MergeLoRA(make([]float32, 5), make([]float32, 2), make([]float32, 2), 2, 2, 1, 1) })
}

func BenchmarkMergeLoRA(b *testing.B) {
	const out, in, rank = 4096, 4096, 16
	w, down, up := randomFloats(1, out*in), randomFloats(2, rank*in), randomFloats(3, out*rank)
	for b.Loop() {
		MergeLoRA(w, down, up, out, in, rank, 2)
	}
	b.ReportMetric(float64(b.N)*out*in/b.Elapsed().Seconds(), "values/s")
}
