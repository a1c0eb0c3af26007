package catalog

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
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
	onQwen := func(hidden, intermediate, layers, heads, keyHeads, valueHeads int, more ...string) int64 {
		var c qwen.Config
		testutil.Check(json.Unmarshal(fmt.Appendf(nil, `{"model_type": "qwen3_5_text", "hidden_size": %d, "intermediate_size": %d,
			"num_hidden_layers": %d, "num_attention_heads": %d, "num_key_value_heads": %d, "linear_num_value_heads": %d,
			"linear_num_key_heads": 16, "linear_key_head_dim": 128, "linear_value_head_dim": 128, "linear_conv_kernel_dim": 4,
			%s "vocab_size": 1}`, hidden, intermediate, layers, heads, keyHeads, valueHeads, strings.Join(more, "")), &c))
		return c.MatrixValues()
	}
	want := map[string]int64{
		"laya": laya(1024, 2624, 28), "laya-typed": laya(1024, 2624, 28), "laya-multilingual": laya(768, 1152, 22),
		"kev-0.8b": onQwen(1024, 3584, 24, 8, 2, 16), "kev-4b": onQwen(2560, 9216, 32, 16, 4, 32), "kev-9b": onQwen(4096, 12288, 32, 16, 4, 32),
		"kev-27b": onQwen(5120, 17408, 64, 24, 4, 48), "strands-decider-2b": onQwen(2048, 6144, 24, 8, 2, 16),
	}
	const l, f = `"linear_attention",`, `"full_attention",`
	want["d3-edge"] = onQwen(1024, 3584, 12, 8, 2, 16, `"layer_types": [`, l, l, f, l, l, f, l, l, f, f, f, `"full_attention"],`)
	for same, names := range map[string]string{
		"kev-0.8b": "d3-lite decider-0.8b", "strands-decider-2b": "d3-nano decider-2b", "kev-4b": "d3-mini decider-4b",
		"kev-9b": "d3-flash clef-flash", "kev-27b": "d3 clef pplx-decider-v1-27b pplx-decider-v1.1-27b",
	} {
		for name := range strings.FieldsSeq(names) {
			want[name] = want[same]
		}
	}
	for _, e := range entries() {
		if e.MatrixValues != want[e.Name] || e.LeastSize < 2*e.MatrixValues {
			t.Errorf("%s has %d matrix values in %d bytes, want %d", e.Name, e.MatrixValues, e.LeastSize, want[e.Name])
		}
	}
}

func TestEveryNameHasACommitALicenceAndARowInTheManual(t *testing.T) {
	manual := string(testutil.Must(os.ReadFile("../../docs/models.md")))
	for _, e := range entries() {
		pinned := regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString(e.Revision)
		if !pinned || e.Licence == "" || !strings.Contains(manual, "\n| `"+e.Name+"` ") {
			t.Errorf("%+v lacks one", e)
		}
	}
}
