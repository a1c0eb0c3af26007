package weights

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
)

// adapterConfig is the part of PEFT's LoraConfig that a plain adapter needs.
type adapterConfig struct {
	Rank       int            `json:"r"`
	Alpha      float64        `json:"lora_alpha"`
	Stabilised bool           `json:"use_rslora"`
	Targets    *moduleMatcher `json:"target_modules"`
	Excluded   *moduleMatcher `json:"exclude_modules"`
	Layers     any            `json:"layers_to_transform"` // a number or a list of them
}

// harmlessSettings are honoured, or matter only to training. Every other setting must be off,
// which also covers the variants that later versions of PEFT will add.
var harmlessSettings = []string{
	"base_model_name_or_path", "r", "lora_alpha", "use_rslora",
	"target_modules", "exclude_modules", "layers_to_transform", "layers_pattern",
	"auto_mapping", "ensure_weight_tying", "eva_config", "inference_mode", "lora_dropout", "megatron_core",
	"peft_version", "qalora_group_size", "revision", "runtime_config", "task_type",
}

// harmlessValues are the values that other settings may take. The initialisations that are
// left out, such as PiSSA, also change the base's weights.
var harmlessValues = map[string][]string{
	"peft_type":         {`"LORA"`},
	"bias":              {`"none"`},
	"init_lora_weights": {`true`, `"gaussian"`, `"eva"`, `"orthogonal"`},
}

var offValues = []string{`null`, `false`, `{}`, `[]`}

func readAdapterConfig(path string) (*adapterConfig, error) {
	var settings map[string]any
	if err := readJSON(path, &settings); err != nil {
		return nil, err
	}
	if settings["peft_type"] == nil {
		return nil, fmt.Errorf("%s has no peft_type: give the adapter_config.json that PEFT saved", path)
	}
	if value := settings["peft_type"]; value != "LORA" {
		settings = map[string]any{"peft_type": value} // name the cause, not one of that method's settings
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		value, _ := json.Marshal(settings[name])
		accepted := slices.Concat(offValues, harmlessValues[name])
		if !slices.Contains(harmlessSettings, name) && !slices.Contains(accepted, string(value)) {
			return nil, fmt.Errorf("%s sets %q to %.80s, which is not supported: "+
				"merge the adapter with PEFT's merge_and_unload and use the full weights", path, name, value)
		}
	}
	config := &adapterConfig{Rank: 8, Alpha: 8} // PEFT's defaults
	if err := readJSON(path, config); err != nil {
		return nil, err
	}
	if config.Rank < 1 || math.IsInf(float64(config.scale()), 0) {
		return nil, fmt.Errorf("%s has r %d and lora_alpha %g, which give no scale: "+
			"restore the values used in training", path, config.Rank, config.Alpha)
	}
	return config, nil
}

func (c *adapterConfig) scale() float32 {
	if c.Stabilised {
		return float32(c.Alpha / math.Sqrt(float64(c.Rank)))
	}
	return float32(c.Alpha / float64(c.Rank))
}

// targets follows PEFT's check_target_module_exists, taking a module's first number as its layer.
func (c *adapterConfig) targets(module string) bool {
	if !c.Targets.matches(module) || c.Excluded.matches(module) {
		return false
	}
	layers, isList := c.Layers.([]any)
	if !isList && c.Layers != nil {
		layers = []any{c.Layers}
	}
	if len(layers) == 0 || slices.Contains(c.Targets.names, module) {
		return true
	}
	for part := range strings.SplitSeq(module, ".") {
		if layer, err := strconv.Atoi(part); err == nil {
			return slices.Contains(layers, any(float64(layer)))
		}
	}
	return false
}

// moduleMatcher is a list of endings of modules' names, or one regular expression for a whole name.
type moduleMatcher struct {
	names   []string
	pattern *regexp2.Regexp
}

func (m *moduleMatcher) UnmarshalJSON(data []byte) (err error) {
	var pattern string
	if json.Unmarshal(data, &pattern) != nil {
		return json.Unmarshal(data, &m.names)
	}
	if pattern == "all-linear" {
		pattern = ".*"
	}
	m.pattern, err = regexp2.Compile(`^(?:`+pattern+`)$`, regexp2.RE2)
	if err != nil {
		return fmt.Errorf("the module pattern %q is not a regular expression", pattern)
	}
	m.pattern.MatchTimeout = 10 * time.Second
	return nil
}

func (m *moduleMatcher) matches(module string) bool {
	if m == nil {
		return false
	}
	if m.pattern != nil {
		matched, _ := m.pattern.MatchString(module)
		return matched
	}
	return slices.ContainsFunc(m.names, func(name string) bool { return strings.HasSuffix("."+module, "."+name) })
}
