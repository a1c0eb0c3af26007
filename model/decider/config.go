package decider

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gavel/model"
	"gavel/model/internal/configfile"
)

// config is strands_decider_config.json.
type config struct {
	Base         string                 `json:"base_model"`
	BaseRevision string                 `json:"base_revision"`
	HeadType     string                 `json:"head_type"`
	PointerSize  int                    `json:"pointer_dim"`
	Window       int                    `json:"max_length"`
	DType        string                 `json:"torch_dtype"`
	Temperature  float64                `json:"temperature"`
	ByType       map[model.Type]float64 `json:"temperature_by_kind"`
	UseLoRA      bool                   `json:"use_lora"`
	ForceBOS     bool                   `json:"force_bos"`
	FullWeights  []string               `json:"full_weight_targets"`
}

// knownKeys are config's, and then those that change no probability. Like upstream, we
// refuse any other, since a later version's setting may change them.
var knownKeys = []string{
	"base_model", "base_revision", "head_type", "pointer_dim", "max_length", "torch_dtype",
	"temperature", "temperature_by_kind", "use_lora", "force_bos", "full_weight_targets",
	"num_slots", "head_hidden", "head_dropout", "head_init", "kl_frozen_weight", "ordinal_smoothing",
	"lora_r", "lora_alpha", "lora_dropout", "lora_targets", "host_embeddings",
}

// UnmarshalJSON fills in upstream's defaults.
func (c *config) UnmarshalJSON(data []byte) error {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(data, &keys); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(knownKeys, key) {
			return fmt.Errorf("it sets %.80q, which this version of gavel does not know", key)
		}
	}
	*c = config{
		Base: "Qwen/Qwen3-1.7B-Base", HeadType: "slot", PointerSize: 256, Window: 3072,
		DType: "bfloat16", Temperature: 1, UseLoRA: true,
	}
	type fields config
	return json.Unmarshal(data, (*fields)(c))
}

func (c *config) check() error {
	const useUpstream = "; serve this checkpoint with upstream's strands-decider package"
	switch {
	case c.HeadType != "pointer":
		return fmt.Errorf("head_type is %q, and only pointer is supported"+useUpstream, c.HeadType)
	case c.ForceBOS:
		return errors.New("force_bos is set, as for a Gemma base, and only Qwen bases are supported" + useUpstream)
	case len(c.FullWeights) > 0:
		return errors.New("full_weight_targets is set, and only LoRA checkpoints are supported")
	case c.DType != "bfloat16" && c.DType != "float32":
		return fmt.Errorf("torch_dtype is %q, and only bfloat16 and float32 are supported"+useUpstream, c.DType)
	case c.Base == "":
		return errors.New("base_model is empty")
	}
	for _, kind := range []model.Type{model.Choice, model.Score, model.Noul} {
		if t := c.temperatureFor(kind); t <= 0 {
			return fmt.Errorf("the temperature for %s is %g, and must be above 0", kind, t)
		}
	}
	return configfile.Positive(map[string]int{"pointer_dim": c.PointerSize, "max_length": c.Window})
}

func (c *config) temperatureFor(kind model.Type) float64 {
	if t, ok := c.ByType[kind]; ok {
		return t
	}
	return c.Temperature
}
