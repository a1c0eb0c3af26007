package qwen

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gavel/model/internal/configfile"
)

const (
	fullAttention   = "full_attention"
	linearAttention = "linear_attention"
)

// generation is what sets the three supported architectures apart.
type generation struct {
	qkvBias    bool    // Qwen2.5
	qkNorm     bool    // from Qwen3
	gated      bool    // Qwen3.5: attention has an output gate, and DeltaNet layers
	normOffset float32 // Qwen3.5: an RMSNorm's gain is 1 + its weight
}

var generations = map[string]generation{
	"qwen2":        {qkvBias: true},
	"qwen3":        {qkNorm: true},
	"qwen3_5_text": {qkNorm: true, gated: true, normOffset: 1},
}

// Config is a backbone's config.json, or the text_config inside it.
type Config struct {
	// ModelType is the outer one, if there are two.
	ModelType string `json:"model_type"`
	// Tied says that the output layer is the embedding.
	Tied bool `json:"tie_word_embeddings"`
	// NonCausal lets attention see a whole row, which then cannot continue from a [KVCache].
	// DeltaNet stays causal.
	NonCausal bool `json:"-"`

	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Vocabulary   int     `json:"vocab_size"`
	Epsilon      float64 `json:"rms_norm_eps"`

	Heads         int  `json:"num_attention_heads"`
	KeyHeads      int  `json:"num_key_value_heads"`
	HeadSize      int  `json:"head_dim"`
	AttentionBias bool `json:"attention_bias"`

	DeltaKeyHeads   int `json:"linear_num_key_heads"`
	DeltaValueHeads int `json:"linear_num_value_heads"`
	DeltaKeySize    int `json:"linear_key_head_dim"`
	DeltaValueSize  int `json:"linear_value_head_dim"`
	ConvWidth       int `json:"linear_conv_kernel_dim"`

	generation
	layerTypes  []string
	theta       float64
	rotaryWidth int
}

type ropeConfig struct {
	Theta   float64 `json:"rope_theta"`
	Partial float64 `json:"partial_rotary_factor"`
	Type    string  `json:"rope_type"`
	OldType string  `json:"type"`
}

// UnmarshalJSON fills in transformers' defaults, and refuses by name what this
// backbone does not compute.
func (c *Config) UnmarshalJSON(data []byte) error {
	type fields Config
	file := struct {
		fields
		Text       json.RawMessage `json:"text_config"`
		Activation string          `json:"hidden_act"`
		LayerTypes []string        `json:"layer_types"`
		FullEvery  int             `json:"full_attention_interval"`
		Sliding    bool            `json:"use_sliding_window"`
		Quantized  any             `json:"quantization_config"`
		Theta      float64         `json:"rope_theta"`
		Partial    float64         `json:"partial_rotary_factor"`
		Rope       ropeConfig      `json:"rope_parameters"`
		Scaling    ropeConfig      `json:"rope_scaling"`
	}{fields: fields{Epsilon: 1e-6}, Activation: "silu", FullEvery: 4}
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	if file.Quantized != nil {
		return errors.New("quantization_config is set, and only unquantised bases are supported")
	}
	if len(file.Text) > 0 && file.Text[0] == '{' {
		err := c.UnmarshalJSON(file.Text)
		c.ModelType = file.ModelType
		c.Tied = c.Tied || file.Tied
		return err
	}
	*c = Config(file.fields)
	known, supported := generations[file.ModelType]
	c.generation = known
	ropeType := cmp.Or(file.Scaling.Type, file.Scaling.OldType, file.Rope.Type, "default")
	switch {
	case !supported:
		return fmt.Errorf("model_type is %q, and the backbones that gavel runs are qwen3_5, qwen3 and qwen2",
			file.ModelType)
	case file.Activation != "silu":
		return fmt.Errorf("hidden_act is %q, and only silu is supported", file.Activation)
	case ropeType != "default":
		return fmt.Errorf("rope_type is %q, and only default is supported", ropeType)
	case file.Sliding:
		return errors.New("use_sliding_window is set, and only full attention is supported")
	}
	if err := c.setSizes(file.FullEvery); err != nil {
		return err
	}
	c.theta = cmp.Or(file.Rope.Theta, file.Theta, 10000)
	c.rotaryWidth = c.HeadSize
	if c.gated {
		c.rotaryWidth = int(float64(c.HeadSize) * cmp.Or(file.Rope.Partial, file.Partial, 0.25))
	}
	if c.theta <= 0 || c.rotaryWidth < 2 || c.rotaryWidth > c.HeadSize || c.rotaryWidth%2 != 0 {
		return fmt.Errorf("RoPE with theta %g cannot turn %d of a head's %d dimensions",
			c.theta, c.rotaryWidth, c.HeadSize)
	}
	return c.setLayerTypes(file.LayerTypes, file.FullEvery)
}

func (c *Config) setSizes(fullEvery int) error {
	c.KeyHeads = cmp.Or(c.KeyHeads, c.Heads)
	switch {
	case c.gated:
		c.HeadSize = cmp.Or(c.HeadSize, 256)
	case c.qkNorm:
		c.HeadSize = cmp.Or(c.HeadSize, 128)
	default:
		c.HeadSize = cmp.Or(c.HeadSize, c.Hidden/max(c.Heads, 1))
	}
	sizes := map[string]int{
		"hidden_size": c.Hidden, "intermediate_size": c.Intermediate, "num_hidden_layers": c.Layers,
		"vocab_size": c.Vocabulary, "num_attention_heads": c.Heads, "num_key_value_heads": c.KeyHeads,
		"head_dim": c.HeadSize, "full_attention_interval": fullEvery,
	}
	if c.gated {
		sizes["linear_num_key_heads"], sizes["linear_num_value_heads"] = c.DeltaKeyHeads, c.DeltaValueHeads
		sizes["linear_key_head_dim"], sizes["linear_value_head_dim"] = c.DeltaKeySize, c.DeltaValueSize
		sizes["linear_conv_kernel_dim, less one,"] = c.ConvWidth - 1
	}
	if err := configfile.Positive(sizes); err != nil {
		return err
	}
	if c.Heads%c.KeyHeads != 0 || c.gated && c.DeltaValueHeads%c.DeltaKeyHeads != 0 {
		return errors.New("the number of heads is no multiple of the number of key heads")
	}
	return nil
}

func (c *Config) setLayerTypes(listed []string, fullEvery int) error {
	c.layerTypes = listed
	if listed == nil {
		c.layerTypes = slices.Repeat([]string{fullAttention}, c.Layers)
		for i := range c.layerTypes {
			if c.gated && (i+1)%fullEvery != 0 {
				c.layerTypes[i] = linearAttention
			}
		}
	}
	if len(c.layerTypes) != c.Layers {
		return fmt.Errorf("layer_types has %d entries for %d layers", len(c.layerTypes), c.Layers)
	}
	for _, kind := range c.layerTypes {
		if kind != fullAttention && (kind != linearAttention || !c.gated) {
			return fmt.Errorf("layer type %q is not supported", kind)
		}
	}
	return nil
}

// MatrixValues counts the values in the layers' matrices.
func (c *Config) MatrixValues() int64 {
	queries := c.Heads * c.HeadSize
	attention := 2*queries + 2*c.KeyHeads*c.HeadSize
	if c.gated {
		attention += queries
	}
	deltaNet := 2*c.DeltaKeyHeads*c.DeltaKeySize + 3*c.DeltaValueHeads*c.DeltaValueSize + 2*c.DeltaValueHeads
	var rows int64
	for _, kind := range c.layerTypes {
		mixer := attention
		if kind == linearAttention {
			mixer = deltaNet
		}
		rows += int64(mixer + 3*c.Intermediate)
	}
	return rows * int64(c.Hidden)
}
