package pointer

import (
	"context"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/internal/configfile"
	"gavel/model/internal/work"
	"gavel/model/nn"
	"gavel/model/qwen"
	"gavel/weights"
)

// Load fetches the weights and puts them on the target. Models of one checkpoint
// share its prefix cache, so those that are open together must share a device.
func (c *checkpoint) Load(ctx context.Context, target nn.Target) (model.Model, error) {
	m := &pointerModel{
		info: target.Info(c.Family, c.Source), temperature: c.Temperature,
		cache: c.cache, device: target.Device,
	}
	if err := c.load(ctx, m, target); err != nil {
		_ = m.Close()
		return nil, err
	}
	return m, nil
}

func (c *checkpoint) load(ctx context.Context, m *pointerModel, target nn.Target) (err error) {
	if c.layout == nil {
		c.layout, err = c.newLayout(ctx)
		if err != nil {
			return err
		}
	}
	m.layout = c.layout
	all := joined{head: c.Head.Tensors, headPrefix: c.Head.prefix(), roundToBF16: c.RoundToBF16}
	all.backbone, err = m.open(ctx, c.base, c.shards...)
	if err != nil {
		return err
	}
	if all.head == nil {
		all.head, err = m.open(ctx, c.Source, c.Head.File)
		if err != nil {
			return err
		}
	}

	loader := target.Loader(all)
	root := backboneRoot(all.backbone)
	if c.Adapter != nil {
		adapter, err := c.openAdapter(ctx)
		if err != nil {
			return err
		}
		m.files = append(m.files, adapter)
		loader.Adapt(adapter, root, c.Options.UnmergedLoRA)
	}
	m.network = newNetwork(loader, root, &c.backbone, c.Head)
	if err := loader.Finish(outsideBackbone); err != nil {
		return configfile.Mismatch("the checkpoint does not match the backbone %s: %w", c.base, err)
	}
	return m.prepare(ctx, target, loader)
}

// prepare loads the weights onto the device, calibrates them and compiles the first graphs.
func (m *pointerModel) prepare(ctx context.Context, target nn.Target, loader *nn.Loader) error {
	emptyPack := func(p *nn.Pass, shape device.Shape) {
		_, next := m.network.forwardPack(p, &qwen.KVCache{}, nil, shape)
		next.Free()
	}
	early, later := m.plannedShapes()
	m.shapes = target.Shapes(emptyPack, early, later)
	return target.Prepare(ctx, loader, nn.Passes{
		Sample: func(p *nn.Pass) {
			rows, length, err := work.Sample(ctx, m)
			p.Check(err)
			m.network.forward(p, &qwen.KVCache{}, rows, device.Shape{Rows: len(rows), Length: length})
		},
		First: func(p *nn.Pass) {
			if m.device.GraphMode() {
				emptyPack(p, early[0])
			} else {
				m.network.forwardChunked(p, &qwen.KVCache{}, model.Row{Tokens: []int32{0}, Markers: []int{0}})
			}
		},
		Shapes: m.shapes,
	})
}

// open maps safetensors files until the model is closed.
func (m *pointerModel) open(ctx context.Context, source weights.Source, names ...string) (_ nn.Tensors, err error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i], err = source.Fetch(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	tensors, err := weights.OpenSafetensors(paths...)
	if err != nil {
		return nil, err
	}
	m.files = append(m.files, tensors)
	return tensors, nil
}

func (c *checkpoint) newLayout(ctx context.Context) (Layout, error) {
	// The base's own tokenizer.json splits combining marks differently from the
	// tokenizer that transformers builds for training.
	tokenizer, err := configfile.Tokenizer(ctx, c.Source, TokenizerFile, c.backbone.Vocabulary)
	if err != nil {
		return nil, err
	}
	return c.Layout(tokenizer)
}

func (c *checkpoint) openAdapter(ctx context.Context) (*weights.Adapter, error) {
	config, err := c.Source.Fetch(ctx, c.Adapter.configFile())
	if err != nil {
		return nil, err
	}
	tensors, err := c.Source.Fetch(ctx, c.Adapter.weightsFile())
	if err != nil {
		return nil, err
	}
	adapter, err := weights.OpenAdapter(config, tensors)
	if err != nil {
		return nil, err
	}
	if c.Adapter.Rank != 0 && c.Adapter.Rank != adapter.Rank {
		_ = adapter.Close()
		return nil, configfile.Mismatch("the adapter has rank %d, and %s says %d",
			adapter.Rank, c.Marker, c.Adapter.Rank)
	}
	return adapter, nil
}
