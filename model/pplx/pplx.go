// Package pplx is the family of Perplexity's pplx-decider, and of d3, which has its design.
// A Qwen backbone reads a chat for each question, with the options behind the codes A, B, C …,
// and a readout has a row for each code:
//
//	h = Qwen(chat) at its last token
//	logit of the option behind code i = readout[i] · h
//
// In all but the first release, attention sees the whole chat. prompt.go has the text.
package pplx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gavel/model"
	"gavel/model/family"
	"gavel/model/internal/configfile"
	"gavel/model/internal/qwenrun"
	"gavel/model/nn"
	"gavel/tokenize"
	"gavel/weights"
)

const (
	configFile  = "decision_config.json"
	readoutFile = "readout.safetensors"
	// jointFile marks the later releases that read all questions in one row.
	jointFile = "joint_config.json"

	causal    = "causal"
	nonCausal = "noncausal_full_attention"
	d3Format  = "d3-code-readout-v1"

	// maxRowTokens is for a checkpoint that sets no limit. A row that is not causal is
	// computed whole, so its memory must be bounded.
	maxRowTokens = 32768
)

// config is decision_config.json.
type config struct {
	Codes       []string `json:"codes"`
	Temperature float64  `json:"temperature"`
	Prompt      string   `json:"prompt"`
	Attention   string   `json:"attention_mode"`
	Pooling     string   `json:"pooling"`
	Format      string   `json:"format_id"`
	Version     int      `json:"format_version"`
	MaxLength   int      `json:"max_length"`
	// Other models have a file of this name with codes too, and are told by these keys.
	PromptFormat any `json:"prompt_format"`
	PromptLayout any `json:"prompt_layout"`
	Midloop      any `json:"midloop"`
}

func (c *config) check() error {
	const useUpstream = "; serve this checkpoint with its authors' code"
	_, knownPrompt := prompts[c.Prompt]
	switch {
	case len(c.Codes) == 0:
		return errors.New("it has no codes, so this is neither pplx-decider nor d3" + useUpstream)
	case c.PromptFormat != nil || c.PromptLayout != nil || c.Midloop != nil:
		return errors.New("it sets prompt_format, prompt_layout or midloop, as other models do" + useUpstream)
	case c.Version > 1:
		return fmt.Errorf("format_version is %d, and only 1 is supported"+useUpstream, c.Version)
	case !knownPrompt:
		return fmt.Errorf("prompt is %.80q, and only pplx and d3 are supported"+useUpstream, c.Prompt)
	case c.Prompt == "d3" && c.Format != d3Format:
		return fmt.Errorf("format_id is %.80q, and only %s is supported"+useUpstream, c.Format, d3Format)
	case c.Attention != causal && c.Attention != nonCausal:
		return fmt.Errorf("attention_mode is %.80q, and only %s and %s are supported"+useUpstream,
			c.Attention, causal, nonCausal)
	case c.Pooling != "last":
		return fmt.Errorf("pooling is %.80q, and only last is supported"+useUpstream, c.Pooling)
	case c.Temperature <= 0:
		return fmt.Errorf("temperature is missing or not above 0 (%g)", c.Temperature)
	}
	return configfile.Positive(map[string]int{"max_length": c.MaxLength})
}

// inspect reads the small files of a checkpoint.
func inspect(ctx context.Context, source weights.Source, options family.Options) (family.Checkpoint, error) {
	joint, err := configfile.Has(ctx, source, jointFile)
	if joint {
		err = fmt.Errorf("it has a %s: like pplx-decider v1.2, it reads all questions in one row, "+
			"which gavel does not do; use v1.1 or d3", jointFile)
	}
	c := &config{Prompt: "pplx", Attention: causal, Pooling: "last", Format: d3Format, MaxLength: maxRowTokens}
	if err := cmp.Or(err, configfile.Read(ctx, source, configFile, c)); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", configFile, err)
	}
	return qwenrun.Inspect(ctx, qwenrun.Description{
		Family: "pplx", Source: source, Options: options, Marker: configFile, HeadFile: readoutFile,
		NonCausal: c.Attention == nonCausal, AutoTokenizer: true, Head: c.readout,
		Layout: func(tokenizer tokenize.Tokenizer) (qwenrun.Layout, error) {
			b, err := newRowBuilder(tokenizer, c)
			return b.rows, err
		},
	})
}

func (c *config) readout(parts qwenrun.Parts) qwenrun.Head {
	readout := parts.Scope.Linear("", parts.Hidden, len(c.Codes), false)
	project := func(in []nn.Tensor) []nn.Tensor { return []nn.Tensor{readout.Forward(in[0])} }
	return qwenrun.Head{
		Positions: qwenrun.LastPosition,
		Project:   parts.Scope.Stage("readout", project),
		Logits: func(_ *nn.Pass, row model.Row, vectors [][]float32) []float32 {
			return slices.Clone(vectors[0][:len(row.Markers)])
		},
	}
}
