// Package kev is the Kev family: a Qwen backbone, usually with a LoRA adapter,
// that prefills the state once and runs each question from its KV cache, and a pointer head:
//
//	h = Qwen(state, then one question)
//	logit of an option = key(h at its CLOSE) · query(h at DECIDE) / √size
//
// Package pointer has the head, and rows.go has the layout.
package kev

import (
	"context"

	"gavel/model/family"
	"gavel/model/internal/configfile"
	"gavel/model/internal/pointer"
	"gavel/model/internal/qwenrun"
	"gavel/tokenize"
	"gavel/weights"
)

const (
	headName          = "head.pt"
	adapterConfigFile = "adapter_config.json"
)

// inspect reads the small files of a checkpoint and of its base.
func inspect(ctx context.Context, source weights.Source, options family.Options) (family.Checkpoint, error) {
	path, err := source.Fetch(ctx, headName)
	if err != nil {
		return nil, err
	}
	head, err := readHead(path)
	if err != nil {
		return nil, err
	}
	d := qwenrun.Description{
		Family: "kev", Source: source, Options: options, Marker: headName,
		HeadFile: headName, HeadTensors: head.tensors,
		Head: func(parts qwenrun.Parts) qwenrun.Head { return pointer.New(parts, head.size, false) },
		Layout: func(tokenizer tokenize.Tokenizer) (qwenrun.Layout, error) {
			b, err := newRowBuilder(tokenizer, head.temperature, options.DateFacts)
			return b.rows, err
		},
	}
	if !head.full {
		d.Base, d.BaseRevision = head.base, head.baseRevision
		d.Adapter = &qwenrun.Adapter{Rank: head.rank}
		return qwenrun.Inspect(ctx, d)
	}
	hasAdapter, err := configfile.Has(ctx, source, adapterConfigFile)
	if err != nil {
		return nil, err
	}
	if hasAdapter {
		return nil, configfile.Mismatch("%s says that the weights are full, but there is an %s",
			headName, adapterConfigFile)
	}
	return qwenrun.Inspect(ctx, d)
}
