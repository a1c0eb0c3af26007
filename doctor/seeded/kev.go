package seeded

import (
	"fmt"
	"math"
)

const (
	pointerSize = 256
	convWidth   = 4
	fullEvery   = 4
)

type kevShape struct {
	layers, hidden, intermediate         int
	heads, keyHeads, headSize            int
	deltaKeyHeads, deltaHeads, deltaSize int
}

// plan is a full-weight checkpoint, which runs as one with its adapter merged does.
// The weights are scaled as in scripts/oracles/seed_kev.py.
func (s kevShape) plan() *Checkpoint {
	c := &Checkpoint{
		Family: "kev", dtype: "BF16", files: map[string][]byte{"head.pt": pointerHead(s.hidden)},
		borrowed: []string{"tokenizer.json"},
		configs: map[string]any{"config.json": map[string]any{
			"model_type": "qwen3_5_text", "vocab_size": vocabulary, "num_hidden_layers": s.layers,
			"hidden_size": s.hidden, "intermediate_size": s.intermediate, "full_attention_interval": fullEvery,
			"num_attention_heads": s.heads, "num_key_value_heads": s.keyHeads, "head_dim": s.headSize,
			"linear_num_key_heads": s.deltaKeyHeads, "linear_num_value_heads": s.deltaHeads,
			"linear_key_head_dim": s.deltaSize, "linear_value_head_dim": s.deltaSize,
			"linear_conv_kernel_dim": convWidth,
			"rope_parameters":        map[string]any{"rope_theta": 1e7, "partial_rotary_factor": 0.25},
		}},
	}
	d, residual := s.hidden, 2/math.Sqrt(float64(s.layers))
	c.addNoise("embed_tokens.weight", 0, 0.5, vocabulary, d)
	for i := range s.layers {
		layer := fmt.Sprintf("layers.%d.", i)
		// Qwen3.5 stores its gains less 1, except in DeltaNet.
		c.addNoise(layer+"input_layernorm.weight", 0, 0.2, d)
		if (i+1)%fullEvery == 0 {
			s.addAttention(c, layer+"self_attn.", residual)
		} else {
			s.addDeltaNet(c, layer+"linear_attn.", residual)
		}
		c.addNoise(layer+"post_attention_layernorm.weight", 0, 0.2, d)
		c.addMatrix(layer+"mlp.gate_proj.weight", 1, s.intermediate, d)
		c.addMatrix(layer+"mlp.up_proj.weight", 1, s.intermediate, d)
		c.addMatrix(layer+"mlp.down_proj.weight", residual, d, s.intermediate)
	}
	c.addNoise("norm.weight", 0, 0.2, d)
	return c
}

func (s kevShape) addAttention(c *Checkpoint, prefix string, residual float64) {
	c.addMatrix(prefix+"q_proj.weight", 1, 2*s.heads*s.headSize, s.hidden)
	c.addMatrix(prefix+"k_proj.weight", 1, s.keyHeads*s.headSize, s.hidden)
	c.addMatrix(prefix+"v_proj.weight", 1, s.keyHeads*s.headSize, s.hidden)
	c.addMatrix(prefix+"o_proj.weight", residual, s.hidden, s.heads*s.headSize)
	c.addNoise(prefix+"q_norm.weight", 0.3, 0.2, s.headSize)
	c.addNoise(prefix+"k_norm.weight", 0.3, 0.2, s.headSize)
}

func (s kevShape) addDeltaNet(c *Checkpoint, prefix string, residual float64) {
	values := s.deltaHeads * s.deltaSize
	channels := 2*s.deltaKeyHeads*s.deltaSize + values
	c.addMatrix(prefix+"in_proj_qkv.weight", 1, channels, s.hidden)
	c.addNoise(prefix+"conv1d.weight", 0, 0.5, channels, 1, convWidth)
	c.addMatrix(prefix+"in_proj_a.weight", 1, s.deltaHeads, s.hidden)
	c.addMatrix(prefix+"in_proj_b.weight", 1, s.deltaHeads, s.hidden)
	c.addNoise(prefix+"A_log", 0, 0.8, s.deltaHeads)
	// From head to head, decay goes from about 0.9999 a token to about 0.3.
	c.add(prefix+"dt_bias", func() []float32 {
		biases := make([]float32, s.deltaHeads)
		for i := range biases {
			biases[i] = -9 + float32(10*i)/float32(s.deltaHeads-1)
		}
		return biases
	}, s.deltaHeads)
	c.addNoise(prefix+"norm.weight", 1, 0.2, s.deltaSize)
	c.addMatrix(prefix+"in_proj_z.weight", 1, values, s.hidden)
	c.addMatrix(prefix+"out_proj.weight", residual, s.hidden, values)
}

func pointerHead(hidden int) []byte {
	var tensors []torchTensor
	for _, side := range []string{"q", "k"} {
		weight := noise(side+".weight", 0, 1/math.Sqrt(float64(hidden)), pointerSize*hidden)
		bias := noise(side+".bias", 0, 0.2, pointerSize)
		tensors = append(tensors,
			torchTensor{side + ".weight", []int{pointerSize, hidden}, weight},
			torchTensor{side + ".bias", []int{pointerSize}, bias})
	}
	return headFile(tensors)
}
