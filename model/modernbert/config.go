package modernbert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gavel/model/internal/configfile"
)

const (
	fullAttention    = "full_attention"
	slidingAttention = "sliding_attention"
)

// Config is an encoder's config.json, as transformers 4 or 5 writes it.
type Config struct {
	Hidden       int `json:"hidden_size"`
	Intermediate int `json:"intermediate_size"`
	Layers       int `json:"num_hidden_layers"`
	Heads        int `json:"num_attention_heads"`
	Vocabulary   int `json:"vocab_size"`
	Positions    int `json:"max_position_embeddings"`
	// Window is the width of sliding-window attention, half on each side of a token.
	Window  int     `json:"local_attention"`
	Epsilon float64 `json:"norm_eps"`

	AttentionBias bool `json:"attention_bias"`
	MLPBias       bool `json:"mlp_bias"`
	NormBias      bool `json:"norm_bias"`

	layerTypes []string
	thetas     map[string]float64
}

type ropeConfig struct {
	Theta float64 `json:"rope_theta"`
	Type  string  `json:"rope_type"`
}

// UnmarshalJSON fills in transformers' defaults, and refuses by name what this
// encoder does not compute.
func (c *Config) UnmarshalJSON(data []byte) error {
	type fields Config
	file := struct {
		fields
		ModelType   string   `json:"model_type"`
		Activation  string   `json:"hidden_activation"`
		LayerTypes  []string `json:"layer_types"`
		GlobalEvery int      `json:"global_attn_every_n_layers"`
		GlobalTheta float64  `json:"global_rope_theta"`
		LocalTheta  float64  `json:"local_rope_theta"`
		Scaling     any      `json:"rope_scaling"`
		Rope        struct {
			ropeConfig
			Full    ropeConfig `json:"full_attention"`
			Sliding ropeConfig `json:"sliding_attention"`
		} `json:"rope_parameters"`
	}{
		fields:     fields{Positions: 8192, Window: 128, Epsilon: 1e-5},
		Activation: "gelu", GlobalEvery: 3, GlobalTheta: 160000, LocalTheta: 10000,
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	*c = Config(file.fields)
	if file.ModelType != "modernbert" {
		return fmt.Errorf("model_type is %q, and the only encoder that gavel runs is modernbert", file.ModelType)
	}
	sizes := map[string]int{
		"hidden_size": c.Hidden, "intermediate_size": c.Intermediate, "num_hidden_layers": c.Layers,
		"num_attention_heads": c.Heads, "vocab_size": c.Vocabulary, "max_position_embeddings": c.Positions,
		"local_attention": c.Window, "global_attn_every_n_layers": file.GlobalEvery,
	}
	if err := configfile.Positive(sizes); err != nil {
		return err
	}
	switch {
	case c.Hidden%(2*c.Heads) != 0:
		return fmt.Errorf("hidden_size %d does not split into %d heads of even size", c.Hidden, c.Heads)
	case file.Activation != "gelu":
		return fmt.Errorf("hidden_activation is %q, and only gelu is supported", file.Activation)
	case file.Scaling != nil:
		return errors.New("rope_scaling is set, and only plain RoPE is supported")
	}
	for _, rope := range []ropeConfig{file.Rope.ropeConfig, file.Rope.Full, file.Rope.Sliding} {
		if rope.Type != "" && rope.Type != "default" {
			return fmt.Errorf("rope_type is %q, and only default is supported", rope.Type)
		}
	}
	c.thetas = map[string]float64{
		fullAttention:    cmp.Or(file.Rope.Full.Theta, file.Rope.Theta, file.GlobalTheta),
		slidingAttention: cmp.Or(file.Rope.Sliding.Theta, file.Rope.Theta, file.LocalTheta),
	}
	return c.setLayerTypes(file.LayerTypes, file.GlobalEvery)
}

func (c *Config) setLayerTypes(listed []string, globalEvery int) error {
	c.layerTypes = listed
	if listed == nil {
		c.layerTypes = slices.Repeat([]string{slidingAttention}, c.Layers)
		for i := 0; i < c.Layers; i += globalEvery {
			c.layerTypes[i] = fullAttention
		}
	}
	if len(c.layerTypes) != c.Layers {
		return fmt.Errorf("layer_types has %d entries for %d layers", len(c.layerTypes), c.Layers)
	}
	for _, kind := range c.layerTypes {
		if c.thetas[kind] <= 0 {
			return fmt.Errorf("layer type %q is unknown, or has no positive rope_theta", kind)
		}
	}
	return nil
}

// MatrixValues counts the values in the layers' matrices.
func (c *Config) MatrixValues() int64 {
	return int64(c.Layers) * int64(c.Hidden) * int64(4*c.Hidden+3*c.Intermediate)
}
