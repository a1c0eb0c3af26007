package main

import (
	"bytes"
	"encoding/json"
	"errors"
)

const agentConfig = `{
  "encoder": "` + baseID + `",
  "head_layers": 2,
  "max_len": 512,
  "head_max_len": 192,
  "act_costs": {"escalate": 0.5},
  "amp_dtype": "bf16",
  "temperature": [1.0, 1.0, 1.0]
}
`

// upgradeEncoderConfig rewrites the base's config.json from the form of transformers 4 to that of
// transformers 5, which Laya ships.
func upgradeEncoderConfig(original []byte) ([]byte, error) {
	var config map[string]any
	decoder := json.NewDecoder(bytes.NewReader(original))
	decoder.UseNumber() // transformers tells 0.0 from 0
	var layout struct {
		Layers int `json:"num_hidden_layers"`
		Period int `json:"global_attn_every_n_layers"`
	}
	if decoder.Decode(&config) != nil || json.Unmarshal(original, &layout) != nil || layout.Period < 1 {
		return nil, errors.New("the base's config.json is damaged: delete it from the Hub cache and run again")
	}
	layerTypes := make([]string, layout.Layers)
	for i := range layerTypes {
		layerTypes[i] = "sliding_attention"
		if i%layout.Period == 0 {
			layerTypes[i] = "full_attention"
		}
	}
	config["layer_types"] = layerTypes
	config["rope_parameters"] = map[string]any{
		"full_attention":    map[string]any{"rope_type": "default", "rope_theta": config["global_rope_theta"]},
		"sliding_attention": map[string]any{"rope_type": "default", "rope_theta": config["local_rope_theta"]},
	}
	config["dtype"] = config["torch_dtype"]
	obsolete := []string{
		"global_rope_theta", "local_rope_theta", "torch_dtype", "transformers_version", "_name_or_path",
	}
	for _, old := range obsolete {
		delete(config, old)
	}
	return json.MarshalIndent(config, "", "  ")
}
