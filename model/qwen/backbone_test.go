package qwen

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/internal/configfile"
	"gavel/model/nn"
	"gavel/model/parity/paritytest"
	"gavel/model/tiny"
	"gavel/weights"
)

// Each split of the text into two pieces must give transformers' hidden states,
// also where a piece is shorter than the convolution.
func TestHiddenStatesMatchTransformersWhereverTheTextIsSplit(t *testing.T) {
	dir := tiny.Dir("kev-full")
	var config Config
	if err := configfile.Read(t.Context(), weights.Folder(dir), "config.json", &config); err != nil {
		t.Fatal(err)
	}
	tensors, err := weights.OpenSafetensors(filepath.Join(dir, "model.safetensors"))
	if err != nil {
		t.Fatal(err)
	}
	defer tensors.Close()
	target := nn.Target{Device: testdevice.Default(t), Precision: device.FP32}
	loader := target.Loader(tensors)
	b := New(loader, "", &config)
	if err := loader.Finish(func(string) bool { return false }); err != nil {
		t.Fatal(err)
	}

	recorded := paritytest.WithHidden(t, dir)
	ids := slices.Concat(recorded.Rows[0].Prefix, recorded.Rows[0].Tokens)
	for split := 1; split < len(ids); split++ {
		err := nn.Compute(t.Context(), target.Device, func(p *nn.Pass) {
			var hidden []float32
			kv := &KVCache{}
			for _, piece := range [][]int32{ids[:split], ids[split:]} {
				all := make([]int32, len(piece))
				for i := range all {
					all[i] = int32(i)
				}
				var h *nn.Array
				h, kv = b.Prefill(p, kv, piece, p.Ints(all, 1, len(all)))
				defer kv.Free()
				hidden = append(hidden, p.Read(h)...)
			}
			paritytest.HoldHidden(t, recorded, "final", hidden)
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
	}
}

const nineB = `"model_type": "qwen3_5_text", "hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 32,
	"vocab_size": 248320, "num_attention_heads": 16, "num_key_value_heads": 4, "linear_num_key_heads": 16,
	"linear_num_value_heads": 32, "linear_key_head_dim": 128, "linear_value_head_dim": 128, "linear_conv_kernel_dim": 4`

func TestTheNineBConfigCountsItsPublishedSize(t *testing.T) {
	var c Config
	if err := json.Unmarshal([]byte(`{"model_type": "qwen3_5", "text_config": {`+nineB+`}}`), &c); err != nil {
		t.Fatal(err)
	}
	if total := c.MatrixValues() + 248320*4096; total < 7.85e9 || total > 7.95e9 {
		t.Errorf("%d values, and the model card says 7.9 billion", total)
	}
}

func TestConfigsAreRefusedByName(t *testing.T) {
	for setting, want := range map[string]string{
		`"model_type": "llama"`:                    "llama",
		`"hidden_act": "gelu"`:                     "hidden_act",
		`"rope_scaling": {"type": "yarn"}`:         "yarn",
		`"rope_parameters": {"rope_type": "yarn"}`: "yarn",
		`"use_sliding_window": true`:               "use_sliding_window",
		`"quantization_config": {}`:                "quantization_config",
		`"hidden_size": 0`:                         "hidden_size",
		`"num_key_value_heads": 5`:                 "key heads",
		`"layer_types": ["full_attention"]`:        "layer_types",
		`"partial_rotary_factor": 2`:               "RoPE",
		`"linear_conv_kernel_dim": 1`:              "linear_conv_kernel_dim",
	} {
		if err := json.Unmarshal([]byte("{"+nineB+","+setting+"}"), new(Config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", setting, err, want)
		}
	}
}
