package catalog

import (
	"encoding/json"
	"fmt"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/modernbert"
	"gavel/model/qwen"
)

func TestTheCatalogsCountsFollowFromThePublishedShapes(t *testing.T) {
	laya := func(hidden, intermediate, layers int64) int64 {
		var c modernbert.Config
		testutil.Check(json.Unmarshal(fmt.Appendf(nil, `{"model_type": "modernbert", "hidden_size": %d, "intermediate_size": %d,
			"num_hidden_layers": %d, "num_attention_heads": 4, "vocab_size": 1}`, hidden, intermediate, layers), &c))
		return c.MatrixValues() + (2*12+1)*hidden*hidden // the head's two layers and its scorer
	}
	pointer := func(hidden, intermediate, layers, heads, keyHeads, valueHeads int) int64 {
		var c qwen.Config
		testutil.Check(json.Unmarshal(fmt.Appendf(nil, `{"model_type": "qwen3_5_text", "hidden_size": %d, "intermediate_size": %d,
			"num_hidden_layers": %d, "num_attention_heads": %d, "num_key_value_heads": %d, "linear_num_value_heads": %d,
			"linear_num_key_heads": 16, "linear_key_head_dim": 128, "linear_value_head_dim": 128, "linear_conv_kernel_dim": 4,
			"vocab_size": 1}`, hidden, intermediate, layers, heads, keyHeads, valueHeads), &c))
		return c.MatrixValues()
	}
	want := map[string]int64{
		"laya": laya(1024, 2624, 28), "laya-typed": laya(1024, 2624, 28), "laya-multilingual": laya(768, 1152, 22),
		"kev-0.8b": pointer(1024, 3584, 24, 8, 2, 16), "kev-4b": pointer(2560, 9216, 32, 16, 4, 32), "kev-9b": pointer(4096, 12288, 32, 16, 4, 32),
		"kev-27b": pointer(5120, 17408, 64, 24, 4, 48), "strands-decider-2b": pointer(2048, 6144, 24, 8, 2, 16),
	}
	want["clef-flash"], want["clef"] = want["kev-9b"], want["kev-27b"]
	for _, e := range entries() {
		if e.MatrixValues != want[e.Name] || e.LeastSize < 2*e.MatrixValues {
			t.Errorf("%s has %d matrix values in %d bytes, want %d", e.Name, e.MatrixValues, e.LeastSize, want[e.Name])
		}
	}
}
