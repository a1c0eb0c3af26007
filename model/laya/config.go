package laya

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"gavel/internal/bucket"
	"gavel/model"
	"gavel/model/internal/configfile"
)

// config is rl_agent_config.json.
type config struct {
	HeadLayers   int                    `json:"head_layers"`
	MaxLen       int                    `json:"max_len"`
	HeadMaxLen   int                    `json:"head_max_len"`
	OptionLayout string                 `json:"option_layout"`
	ByType       []temperature          `json:"temperature"`
	ByOptions    map[string]temperature `json:"temperature_by_options"`
}

// defaultConfig has what upstream assumes of a key that is absent.
func defaultConfig() config {
	return config{HeadLayers: 2, MaxLen: 512, HeadMaxLen: 192, OptionLayout: "sequential", ByType: []temperature{1, 1, 1}}
}

func (c *config) check() error {
	switch {
	case c.OptionLayout != "sequential":
		return fmt.Errorf("option_layout is %q, and only sequential is supported; serve this checkpoint with upstream's laya package", c.OptionLayout)
	case len(c.ByType) != len(typeIndex):
		return fmt.Errorf("temperature has %d entries, and needs one each for choice, score and noul", len(c.ByType))
	case c.HeadLayers < 0 || c.HeadLayers > 1024:
		return fmt.Errorf("head_layers is out of range (%d)", c.HeadLayers)
	}
	return configfile.Positive(map[string]int{"max_len": c.MaxLen, "head_max_len": c.HeadMaxLen})
}

// temperatureFor is what a question's logits are divided by.
func (c *config) temperatureFor(kind model.Type, options int) float64 {
	if t, ok := c.ByOptions[bucket.Of(kind, options)]; ok {
		return float64(t)
	}
	return float64(c.ByType[typeIndex[kind]])
}

// temperature is read as upstream reads it: held to [0.5, 5], and 1 if it is no number.
type temperature float64

func (t *temperature) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(data), `" `), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		value = 1
	}
	*t = temperature(min(max(value, 0.5), 5))
	return nil
}

// tokenizerConfig names the special tokens. The encoder's config has ids for them
// too, but multilingual Laya's are wrong.
type tokenizerConfig struct {
	CLS  tokenName `json:"cls_token"`
	SEP  tokenName `json:"sep_token"`
	Mask tokenName `json:"mask_token"`
}

// tokenName is saved as a string, or as an object with the string as its content.
type tokenName string

func (n *tokenName) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(n))
	}
	return json.Unmarshal(data, &struct {
		Content *string `json:"content"`
	}{(*string)(n)})
}
