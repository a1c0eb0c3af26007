package clef

import (
	"bytes"
	"encoding/json"
	"fmt"

	"gavel/model/internal/configfile"
)

// config is joint_head_config.json.
type config struct {
	Hidden        int `json:"hidden_size"`
	Width         int `json:"width"`
	RoutingLayers int `json:"routing_layers"`
	Layers        int `json:"layers"`
	Heads         int `json:"heads"`
	Feedforward   int `json:"feedforward"`
	// Dropout matters only in training.
	Dropout float64 `json:"dropout"`
}

// UnmarshalJSON refuses an unknown key, as upstream does, since it may change the arithmetic.
func (c *config) UnmarshalJSON(data []byte) error {
	type fields config
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode((*fields)(c)); err != nil {
		return err
	}
	err := configfile.Positive(map[string]int{
		"hidden_size": c.Hidden, "width": c.Width, "routing_layers": c.RoutingLayers,
		"layers": c.Layers, "heads": c.Heads, "feedforward": c.Feedforward,
	})
	if err == nil && c.Width%c.Heads != 0 {
		return fmt.Errorf("a width of %d does not divide into %d heads", c.Width, c.Heads)
	}
	return err
}

// matrixValues counts the values in the head's matrices.
func (c *config) matrixValues() int64 {
	attention, mlp := 4*c.Width, 2*c.Feedforward
	projections, scorer := 6*c.Hidden, 4*c.Width
	rows := projections + c.RoutingLayers*(attention+mlp) + c.Layers*(2*attention+mlp) + scorer
	return int64(rows) * int64(c.Width)
}
