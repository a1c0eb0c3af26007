package laya

import (
	"context"
	"fmt"
	"strings"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/family"
	"gavel/model/internal/configfile"
	"gavel/model/internal/work"
	"gavel/model/modernbert"
	"gavel/model/nn"
	"gavel/weights"
)

const (
	configFile    = "rl_agent_config.json"
	encoderFile   = "encoder/config.json"
	specialsFile  = "tokenizer/tokenizer_config.json"
	tokenizerFile = "tokenizer/tokenizer.json"
	weightsFile   = "model.safetensors"
)

// checkpoint is a Laya checkpoint whose configs have been read and accepted.
type checkpoint struct {
	source   weights.Source
	config   config
	encoder  modernbert.Config
	specials tokenizerConfig
	// rows is shared by the models loaded from the checkpoint.
	rows *rowBuilder
}

func inspect(ctx context.Context, source weights.Source, _ family.Options) (family.Checkpoint, error) {
	c := &checkpoint{source: source, config: defaultConfig()}
	if err := configfile.Read(ctx, source, configFile, &c.config); err != nil {
		return nil, err
	}
	if err := c.config.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", configFile, err)
	}
	if err := configfile.Read(ctx, source, encoderFile, &c.encoder); err != nil {
		return nil, err
	}
	if d := c.encoder.Hidden; d%max(1, d/headSize) != 0 {
		return nil, fmt.Errorf("%s: hidden_size %d does not split into the decision head's %d heads",
			encoderFile, d, d/headSize)
	}
	if c.config.MaxLen > c.encoder.Positions {
		return nil, fmt.Errorf("%s: max_len is %d, and the encoder has only %d positions",
			configFile, c.config.MaxLen, c.encoder.Positions)
	}
	return c, configfile.Read(ctx, source, specialsFile, &c.specials)
}

func (c *checkpoint) Files() []weights.File {
	return weights.Files(c.source, configFile, encoderFile, specialsFile, tokenizerFile, weightsFile)
}

func (c *checkpoint) MatrixValues() int64 {
	d := int64(c.encoder.Hidden)
	return c.encoder.MatrixValues() + int64(c.config.HeadLayers)*12*d*d + d*d
}

// OtherBytes counts the embedding table in fp32, which is the most that it takes.
func (c *checkpoint) OtherBytes(tablesOnDevice bool) int64 {
	if tablesOnDevice {
		return 4 * int64(c.encoder.Vocabulary) * int64(c.encoder.Hidden)
	}
	return 0
}

func (c *checkpoint) Notes() []string {
	notes := c.config.clamped()
	// Upstream's README reports this of its own checkpoint.
	if strings.Contains(c.source.String(), "multilingual") {
		notes = append(notes,
			"multilingual Laya rarely picks the first level of a score; check its scores on your own data")
	}
	return notes
}

// Load fetches the weights and puts them on the target.
func (c *checkpoint) Load(ctx context.Context, target nn.Target) (_ model.Model, err error) {
	if c.rows == nil {
		c.rows, err = c.rowBuilder(ctx)
		if err != nil {
			return nil, err
		}
	}
	path, err := c.source.Fetch(ctx, weightsFile)
	if err != nil {
		return nil, err
	}
	tensors, err := weights.OpenSafetensors(path)
	if err != nil {
		return nil, err
	}
	m := &laya{
		info: target.Info("laya", c.source), config: c.config, positions: c.encoder.Positions,
		rows: c.rows, device: target.Device, tensors: tensors,
	}
	if err := m.load(ctx, target, &c.encoder); err != nil {
		_ = m.Close()
		return nil, err
	}
	return m, nil
}

func (m *laya) load(ctx context.Context, target nn.Target, encoder *modernbert.Config) error {
	loader := target.Loader(m.tensors)
	m.network = newNetwork(loader, encoder, &m.config)
	// Jev's reply has no field for the act head, and upstream never reads this temperature.
	unused := func(name string) bool { return name == "temperature" || strings.HasPrefix(name, "act_head.") }
	if err := loader.Finish(unused); err != nil {
		return configfile.Mismatch("%s does not match the configs beside it: %w", weightsFile, err)
	}
	emptyBatch := func(p *nn.Pass, shape device.Shape) { m.network.forward(p, nil, shape) }
	oneRow := func(tokens int) device.Shape {
		return device.Shape{Rows: 1, Length: target.Device.Length(min(tokens, m.config.MaxLen))}
	}
	// Compiled before the model is ready: a short question, one with a dozen described options, and any other.
	early := []device.Shape{oneRow(128), oneRow(384), oneRow(m.config.MaxLen)}
	m.shapes = target.Shapes(emptyBatch, early, target.Device.Shapes(m.config.MaxLen))
	return target.Prepare(ctx, loader, nn.Passes{
		Sample: func(p *nn.Pass) {
			rows, length, err := work.Sample(ctx, m)
			p.Check(err)
			m.network.forward(p, rows, device.Shape{Rows: len(rows), Length: length})
		},
		First:  func(p *nn.Pass) { emptyBatch(p, oneRow(1)) },
		Shapes: m.shapes,
	})
}

func (c *checkpoint) rowBuilder(ctx context.Context) (*rowBuilder, error) {
	tokenizer, err := configfile.Tokenizer(ctx, c.source, tokenizerFile, c.encoder.Vocabulary)
	if err != nil {
		return nil, err
	}
	b := &rowBuilder{tokenizer: tokenizer, maskText: string(c.specials.Mask)}
	specials := []struct {
		key  string
		name tokenName
		id   *int32
	}{
		{"cls_token", c.specials.CLS, &b.cls},
		{"sep_token", c.specials.SEP, &b.sep},
		{"mask_token", c.specials.Mask, &b.mask},
	}
	for _, special := range specials {
		id, known := tokenizer.ID(string(special.name))
		if !known {
			return nil, configfile.Mismatch("%s: %s is %q, which %s lacks",
				specialsFile, special.key, special.name, tokenizerFile)
		}
		*special.id = id
	}
	return b, nil
}
