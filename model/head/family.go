package head

import (
	"context"
	"embed"
	"fmt"
	"path/filepath"

	"gavel/model"
	"gavel/model/bert"
	"gavel/model/family"
	"gavel/model/nn"
	"gavel/weights"
)

const familyName = "head"

//go:embed tiny/head-bert
var embedded embed.FS

func init() {
	family.Register(family.Family{
		Name: familyName, Markers: []string{configFile}, Rank: 4, Inspect: inspect, Base: base,
		Tiny: family.Folders(embedded), Tolerance: 2e-4,
	})
}

// checkpoint is a trained folder whose config, and its encoder's, have been read and accepted.
type checkpoint struct {
	source  weights.Source
	config  config
	encoder *bert.Checkpoint
}

func inspect(ctx context.Context, source weights.Source, options family.Options) (family.Checkpoint, error) {
	c, err := readConfig(ctx, source)
	if err != nil {
		return nil, err
	}
	encoderSource := weights.Source(weights.Subfolder{Source: source, Name: encoderFolder})
	if c.Encoder.ID != "" {
		encoderSource, err = weights.Hub(c.Encoder.ID, c.Encoder.Revision, options.Hub)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", configFile, err)
		}
	}
	encoder, err := bert.Inspect(ctx, encoderSource)
	if err != nil {
		return nil, err
	}
	encoder.Prefix = c.Encoder.Prefix
	return &checkpoint{source: source, config: c, encoder: encoder}, nil
}

func base(markerPath string) (id, revision string) {
	c, _ := readConfig(context.Background(), weights.Folder(filepath.Dir(markerPath))) // A damaged one has no base.
	return c.Encoder.ID, c.Encoder.Revision
}

func (c *checkpoint) Files() []weights.File {
	return append(weights.Files(c.source, configFile, weightsFile), c.encoder.Files()...)
}

func (c *checkpoint) MatrixValues() int64 { return c.encoder.MatrixValues() }

func (c *checkpoint) OtherBytes(tablesOnDevice bool) int64 {
	if tablesOnDevice {
		return c.encoder.TableBytes()
	}
	return 0
}

func (c *checkpoint) Notes() []string { return nil }

func (c *checkpoint) Load(ctx context.Context, target nn.Target) (model.Model, error) {
	h, err := c.readHead(ctx)
	if err != nil {
		return nil, err
	}
	encoder, err := acquireEncoder(ctx, h.Encoder, c.encoder, target)
	if err != nil {
		return nil, err
	}
	return newLoaded(h, target.Info(familyName, c.source), encoder), nil
}
