package mapika

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gavel/model"
)

const configFile = "decider_config.json"

// config is decider_config.json.
type config struct {
	Temperature float64                `json:"temperature"`
	ByType      map[model.Type]float64 `json:"temperature_by_type"`
	// ByOptions is a + b·ln(options), and at least min.
	ByOptions map[string]float64 `json:"temperature_by_options"`

	IsolatedLevels bool `json:"isolated_levels"`
	NeutralizeNone bool `json:"neutralize_none"`

	Layout       string `json:"layout"`
	ChatTemplate bool   `json:"chat_template"`
	SchemaFirst  bool   `json:"schema_first"`
}

func (c *config) check() error {
	const useUpstream = "; serve this checkpoint with upstream's decider-ai package"
	switch {
	case c.Layout != "plain":
		return fmt.Errorf("layout is %.80q, and only plain is supported"+useUpstream, c.Layout)
	case c.ChatTemplate:
		return errors.New("chat_template is set, and only the plain layout is supported" + useUpstream)
	case c.SchemaFirst:
		return errors.New("schema_first is set, and only rows with the state first are supported" + useUpstream)
	case c.Temperature <= 0:
		return fmt.Errorf("temperature is %g, and must be above 0", c.Temperature)
	case c.ByOptions != nil:
		return c.checkByOptions()
	}
	for _, kind := range slices.Sorted(maps.Keys(c.ByType)) {
		if !slices.Contains([]model.Type{model.Choice, model.Score, model.Noul}, kind) || c.ByType[kind] <= 0 {
			return fmt.Errorf("temperature_by_type has %g for %.80q; give choice, score or noul a number above 0",
				c.ByType[kind], kind)
		}
	}
	return nil
}

func (c *config) checkByOptions() error {
	if len(c.ByType) > 0 {
		return errors.New("temperature_by_options and temperature_by_type are both set; keep one")
	}
	if _, set := c.ByOptions["min"]; !set {
		c.ByOptions["min"] = 0.05 // upstream's default
	}
	if !slices.Equal(slices.Sorted(maps.Keys(c.ByOptions)), []string{"a", "b", "min"}) || c.ByOptions["min"] <= 0 {
		return errors.New("temperature_by_options must have a and b, and may have a min above 0")
	}
	return nil
}

func (c *config) temperatureFor(kind model.Type, options int) float64 {
	if by := c.ByOptions; by != nil {
		return max(by["min"], by["a"]+by["b"]*math.Log(float64(max(options, 2))))
	}
	return cmp.Or(c.ByType[kind], c.Temperature)
}

// notes warn of the releases whose authors chose, and did not fit, a noul's temperature.
func (c *config) notes() []string {
	if t := c.temperatureFor(model.Noul, 2); t < 0.1 {
		return []string{fmt.Sprintf("its temperature of %g takes nearly every noul to 0 or 1, "+
			"so a threshold will find them all sure", t)}
	}
	return nil
}

// isolates reports whether each of a question's options gets a row of its own.
func (c *config) isolates(q model.Question) bool { return c.IsolatedLevels && q.Type == model.Score }
