package bert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"gavel/model/internal/configfile"
	"gavel/weights"
)

// config is config.json, and what sentence-transformers keeps beside it.
type config struct {
	Type         string  `json:"model_type"`
	Vocabulary   int     `json:"vocab_size"`
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	Positions    int     `json:"max_position_embeddings"`
	Segments     int     `json:"type_vocab_size"`
	Epsilon      float64 `json:"layer_norm_eps"`
	Activation   string  `json:"hidden_act"`
	PositionKind string  `json:"position_embedding_type"`

	// longest is the most tokens in a row, with those around the text.
	longest int
	// firstOnly pools by the first token, and not by the mean.
	firstOnly bool
	prefix    string
	// files are the ones that were read.
	files []string
}

// e5Name matches the E5 models. Their cards ask for a prefix that their files do not state.
var e5Name = regexp.MustCompile(`(?i)\be5-(small|base|large)\b`)

func readConfig(ctx context.Context, source weights.Source) (config, error) {
	c := config{Segments: 2, Epsilon: 1e-12, Activation: "gelu", PositionKind: "absolute"}
	if err := c.read(ctx, source, "config.json", &c); err != nil {
		return c, err
	}
	if err := c.check(); err != nil {
		return c, fmt.Errorf("config.json: %w", err)
	}
	if err := c.readPooling(ctx, source); err != nil {
		return c, err
	}
	err := c.readSettings(ctx, source)
	return c, err
}

func (c *config) read(ctx context.Context, source weights.Source, name string, into any) error {
	if err := configfile.Read(ctx, source, name, into); err != nil {
		return err
	}
	c.files = append(c.files, name)
	return nil
}

func (c *config) check() error {
	if c.Type != "bert" || c.Activation != "gelu" || c.PositionKind != "absolute" {
		return fmt.Errorf("it is %q with %q and %q positions; gavel runs only bert with gelu and absolute ones",
			c.Type, c.Activation, c.PositionKind)
	}
	err := configfile.Positive(map[string]int{
		"vocab_size": c.Vocabulary, "hidden_size": c.Hidden, "intermediate_size": c.Intermediate,
		"num_hidden_layers": c.Layers, "num_attention_heads": c.Heads,
		"max_position_embeddings": c.Positions, "type_vocab_size": c.Segments,
	})
	if err != nil {
		return err
	}
	if c.Hidden%c.Heads != 0 {
		return fmt.Errorf("hidden_size %d does not split into %d heads", c.Hidden, c.Heads)
	}
	return nil
}

func (c *config) readPooling(ctx context.Context, source weights.Source) error {
	var modules []struct{ Type, Path string }
	if err := c.read(ctx, source, "modules.json", &modules); err != nil {
		return err
	}
	var kinds []string
	for _, module := range modules {
		kinds = append(kinds, strings.TrimPrefix(path.Ext(module.Type), "."))
	}
	chain := strings.Join(kinds, ", ")
	if strings.TrimSuffix(chain, ", Normalize") != "Transformer, Pooling" {
		return fmt.Errorf("modules.json has %q, and gavel runs only Transformer, Pooling and Normalize", chain)
	}
	var pooling map[string]any
	if err := c.read(ctx, source, path.Join(modules[1].Path, "config.json"), &pooling); err != nil {
		return err
	}
	// The package has written the mode as a name, and as a switch for each.
	var modes []string
	for key, value := range pooling {
		if mode, isSwitch := strings.CutPrefix(key, "pooling_mode_"); isSwitch && value == true {
			modes = append(modes, mode)
		} else if key == "pooling_mode" {
			modes = append(modes, fmt.Sprint(value))
		}
	}
	switch strings.Join(modes, " ") {
	case "mean", "mean_tokens":
	case "cls", "cls_token":
		c.firstOnly = true
	default:
		return fmt.Errorf("it pools by %q, and gavel runs only the mean and the first token", modes)
	}
	return nil
}

// readSettings reads the files that a checkpoint may lack.
func (c *config) readSettings(ctx context.Context, source weights.Source) error {
	var settings struct {
		Longest       float64           `json:"max_seq_length"`
		Tokenizer     float64           `json:"model_max_length"`
		Prompts       map[string]string `json:"prompts"`
		DefaultPrompt string            `json:"default_prompt_name"`
	}
	names := []string{"sentence_bert_config.json", "tokenizer_config.json", "config_sentence_transformers.json"}
	for _, name := range names {
		err := c.read(ctx, source, name, &settings)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	positions := float64(c.Positions)
	c.longest = int(min(cmp.Or(settings.Longest, settings.Tokenizer, positions), positions))
	c.prefix = settings.Prompts[settings.DefaultPrompt]
	if c.prefix == "" && e5Name.MatchString(source.String()) {
		c.prefix = "query: "
	}
	return nil
}
