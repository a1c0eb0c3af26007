package seeded

import (
	"fmt"
	"math"
)

const layaHeadLayers = 2

// Laya plans a checkpoint of Laya's layout in any size.
//
// The weights are scaled so that every layer moves the logits and none swamps the rest.
// Large queries and keys make attention pick tokens, without which all options, being
// the same marker token, would score alike.
func Laya(layers, hidden, intermediate, heads int) *Checkpoint {
	c := &Checkpoint{
		Family: "laya", dtype: "F16", files: map[string][]byte{},
		borrowed: []string{"tokenizer/tokenizer.json", "tokenizer/tokenizer_config.json"},
		configs: map[string]any{
			"rl_agent_config.json": map[string]any{"head_layers": layaHeadLayers, "max_len": 512, "head_max_len": 192},
			"encoder/config.json": map[string]any{
				"model_type": "modernbert", "vocab_size": vocabulary, "num_hidden_layers": layers,
				"hidden_size": hidden, "intermediate_size": intermediate, "num_attention_heads": heads,
				"local_attention": 128, "global_attn_every_n_layers": 3,
			},
		},
	}
	d, residual := hidden, 2/math.Sqrt(float64(layers))
	gain := func(name string) { c.addNoise(name+".weight", 1, 0.2, d) }
	norm := func(name string) {
		gain(name)
		c.addNoise(name+".bias", 0, 0.1, d)
	}
	linear := func(stem string, gain float64, out, in int) {
		c.addMatrix(stem+"weight", gain, out, in)
		c.addNoise(stem+"bias", 0, 0.1, out)
	}

	c.addNoise("encoder.embeddings.tok_embeddings.weight", 0, 0.3, vocabulary, d)
	gain("encoder.embeddings.norm")
	for i := range layers {
		layer := fmt.Sprintf("encoder.layers.%d.", i)
		if i > 0 {
			gain(layer + "attn_norm")
		}
		c.addMatrix(layer+"attn.Wqkv.weight", 1.5, 3*d, d)
		c.addMatrix(layer+"attn.Wo.weight", residual/2, d, d)
		gain(layer + "mlp_norm")
		c.addMatrix(layer+"mlp.Wi.weight", 1, 2*intermediate, d)
		c.addMatrix(layer+"mlp.Wo.weight", residual, d, intermediate)
	}
	gain("encoder.final_norm")

	c.addNoise("type_emb.weight", 0, 0.3, 3, d)
	for i := range layaHeadLayers {
		layer := fmt.Sprintf("head.layers.%d.", i)
		norm(layer + "norm1")
		linear(layer+"self_attn.in_proj_", 1.2, 3*d, d)
		linear(layer+"self_attn.out_proj.", 0.5, d, d)
		norm(layer + "norm2")
		linear(layer+"linear1.", 1, 4*d, d)
		linear(layer+"linear2.", 0.7, d, 4*d)
	}
	norm("scorer.0")
	linear("scorer.1.", 1, d, d)
	linear("scorer.3.", 3, 1, d)
	return c
}
