package qwenrun

import (
	"context"
	"slices"

	"gavel/model"
	"gavel/model/device"
	"gavel/model/internal/configfile"
	"gavel/model/internal/work"
	"gavel/model/nn"
	"gavel/model/qwen"
	"gavel/tokenize"
	"gavel/weights"
)

// Load fetches the weights and puts them on the target. Models of one checkpoint
// share its prefix cache, so those that are open together must share a device.
func (c *checkpoint) Load(ctx context.Context, target nn.Target) (model.Model, error) {
	m := &qwenModel{
		info: target.Info(c.Family, c.Source), answers: c.Answers, nonCausal: c.NonCausal,
		cache: c.cache, device: target.Device,
	}
	m.info.Joint = c.Joint
	if err := c.load(ctx, m, target); err != nil {
		_ = m.Close()
		return nil, err
	}
	return m, nil
}

func (c *checkpoint) load(ctx context.Context, m *qwenModel, target nn.Target) (err error) {
	if c.layout == nil {
		if err := c.loadLayout(ctx); err != nil {
			return err
		}
	}
	m.layout = c.layout
	all := joined{head: c.HeadTensors, headPrefix: c.HeadFile + ":", roundToBF16: c.RoundToBF16}
	all.backbone, err = m.open(ctx, c.base, c.shards...)
	if err != nil {
		return err
	}
	if c.HeadFile == "" {
		all.head = stateDict{}
	} else if all.head == nil {
		all.head, err = m.open(ctx, c.Source, c.HeadFile)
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
	if err := c.bind(m, loader, all, root); err != nil {
		return configfile.Mismatch("the checkpoint does not match the backbone %s: %w", c.base, err)
	}
	return m.prepare(ctx, target, loader)
}

func (c *checkpoint) bind(m *qwenModel, loader *nn.Loader, all joined, root string) (err error) {
	parts := Parts{Scope: loader.Scope(all.headPrefix).FP32(), Hidden: c.backbone.Hidden, Tokenizer: c.tokenizer}
	if c.OutputEmbedding {
		parts.OutputRow, err = outputRows(all, root, &c.backbone)
		if err != nil {
			return err
		}
	}
	m.network = &network{head: c.Head(parts), backbone: qwen.New(loader, root, &c.backbone)}
	return loader.Finish(outsideBackbone)
}

// prepare loads the weights onto the device, calibrates them and compiles the first graphs.
func (m *qwenModel) prepare(ctx context.Context, target nn.Target, loader *nn.Loader) error {
	early, later := m.plannedShapes()
	m.shapes = target.Shapes(m.runEmpty, early, later)
	return target.Prepare(ctx, loader, nn.Passes{
		Sample: func(p *nn.Pass) {
			rows, length, err := work.Sample(ctx, m)
			p.Check(err)
			everywhere := slices.Repeat([][]int{upTo(length)}, len(rows))
			shape := device.Shape{Rows: len(rows), Length: length}
			m.network.projectAt(p, &qwen.KVCache{}, tokensOf(rows), everywhere, shape)
		},
		First:  func(p *nn.Pass) { m.runEmpty(p, m.packShape(1, early[0].Past)) },
		Shapes: m.shapes,
	})
}

// runEmpty goes through every stage in a shape, with no text.
func (m *qwenModel) runEmpty(p *nn.Pass, shape device.Shape) {
	if m.device.GraphMode() && !m.nonCausal {
		_, next := m.network.forwardPack(p, &qwen.KVCache{}, nil, shape)
		next.Free()
	} else {
		m.network.projectAt(p, &qwen.KVCache{}, nil, nil, shape)
	}
	if first := m.network.head.First; first != nil {
		first(p)
	}
}

// open maps safetensors files until the model is closed.
func (m *qwenModel) open(ctx context.Context, source weights.Source, names ...string) (_ nn.Tensors, err error) {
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

func (c *checkpoint) loadLayout(ctx context.Context) error {
	// The base's own tokenizer.json splits combining marks differently from the
	// tokenizer that transformers builds for training.
	tokenizer, err := configfile.Tokenizer(ctx, c.Source, TokenizerFile, c.backbone.Vocabulary)
	if err != nil {
		return err
	}
	if c.AutoTokenizer && c.backbone.ModelType == "qwen3_5" {
		tokenizer, err = tokenize.JoiningMarks(tokenizer)
		if err != nil {
			return err
		}
	}
	layout, err := c.Layout(tokenizer)
	if err != nil {
		return err
	}
	c.tokenizer, c.layout = tokenizer, layout
	return nil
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
