package laya

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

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
	return config{
		HeadLayers: 2, MaxLen: 512, HeadMaxLen: 192, OptionLayout: "sequential", ByType: []temperature{1, 1, 1},
	}
}

func (c *config) check() error {
	switch {
	case c.OptionLayout != "sequential" && !c.parallel():
		return fmt.Errorf("option_layout is %q, and must be sequential or parallel", c.OptionLayout)
	case len(c.ByType) != len(typeIndex):
		return fmt.Errorf("temperature has %d entries, and needs one each for choice, score and noul", len(c.ByType))
	case c.HeadLayers < 0 || c.HeadLayers > 1024:
		return fmt.Errorf("head_layers is out of range (%d)", c.HeadLayers)
	}
	return configfile.Positive(map[string]int{"max_len": c.MaxLen, "head_max_len": c.HeadMaxLen})
}

func (c *config) parallel() bool { return c.OptionLayout == "parallel" }

// temperatureFor is what a question's logits are divided by.
func (c *config) temperatureFor(kind model.Type, options int) float64 {
	if t, ok := c.ByOptions[model.Bucket(kind, options)]; ok {
		return t.used()
	}
	return c.ByType[typeIndex[kind]].used()
}

// clamped describes the temperatures that are not used as the file has them.
func (c *config) clamped() (notes []string) {
	all := map[string]temperature{}
	for kind, index := range typeIndex {
		all[string(kind)] = c.ByType[index]
	}
	maps.Copy(all, c.ByOptions)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		const note = "the temperature for %s is %.3g, outside 0.5 to 5, so it is clamped to %g, as upstream does"
		if t := all[name]; float64(t) != t.used() {
			notes = append(notes, fmt.Sprintf(note, name, t, t.used()))
		}
	}
	return notes
}

// temperature is as the file has it, and NaN if that is no number.
type temperature float64

func (t *temperature) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseFloat(strings.Trim(string(data), `" `), 64)
	if err != nil || math.IsInf(value, 0) {
		value = math.NaN()
	}
	*t = temperature(value)
	return nil
}

// used is clamped as upstream clamps it.
func (t temperature) used() float64 {
	if math.IsNaN(float64(t)) {
		return 1
	}
	return float64(min(max(t, 0.5), 5))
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
