// Package decider is the Strands Decider family: a Qwen backbone with a LoRA adapter,
// which reads the state and each question as plain text, and a pointer head:
//
//	h = LayerNorm(Qwen(state, then one question))
//	logit of an option = key(h at the end of its line) · query(h at the last token) / √size
//
// Package pointer has the head. prompt.go has the text, and rows.go fits it into the window.
package decider

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"gavel/model/family"
	"gavel/model/internal/configfile"
	"gavel/model/internal/pointer"
	"gavel/model/internal/qwenrun"
	"gavel/model/nn"
	"gavel/tokenize"
	"gavel/weights"
)

const (
	configFile    = "strands_decider_config.json"
	oldConfigFile = "hobson_config.json"
	// A checkpoint exported for the Hub has these two. Training leaves trainedHeadFile.
	provenanceFile  = "provenance.json"
	headFile        = "head.safetensors"
	trainedHeadFile = "slot_head.pt"
	adapterFolder   = "lora"
)

// inspect reads the small files of a checkpoint and of its base.
func inspect(ctx context.Context, source weights.Source, options family.Options) (family.Checkpoint, error) {
	c, files, err := readConfig(ctx, source)
	if err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", files[0], err)
	}
	head, tensors, err := findHead(ctx, source)
	if err != nil {
		return nil, err
	}
	d := qwenrun.Description{
		Family: "decider", Source: source, Options: options,
		Marker: files[0], MoreFiles: files[1:], HeadFile: head, HeadTensors: tensors,
		Base: c.Base, BaseRevision: c.BaseRevision, RoundToBF16: c.DType == "bfloat16",
		Head: func(parts qwenrun.Parts) qwenrun.Head { return pointer.New(parts, c.PointerSize, true) },
		Layout: func(tokenizer tokenize.Tokenizer) (qwenrun.Layout, error) {
			b, err := newRowBuilder(tokenizer, c)
			return b.rows, err
		},
	}
	if c.UseLoRA {
		d.Adapter = &qwenrun.Adapter{Folder: adapterFolder}
	}
	return qwenrun.Inspect(ctx, d)
}

// readConfig also returns the files that it has read, of which the config is the first.
func readConfig(ctx context.Context, source weights.Source) (c *config, files []string, err error) {
	files, err = present(ctx, source, configFile, oldConfigFile)
	if err != nil {
		return nil, nil, err
	}
	files = files[:1]
	c = &config{}
	if err := configfile.Read(ctx, source, files[0], c); err != nil {
		return nil, nil, err
	}
	if c.BaseRevision != "" {
		return c, files, nil
	}
	var provenance struct {
		Base     string `json:"base_model"`
		Revision string `json:"base_model_revision"`
	}
	err = configfile.Read(ctx, source, provenanceFile, &provenance)
	if errors.Is(err, fs.ErrNotExist) {
		return c, files, nil
	}
	if provenance.Base == c.Base {
		c.BaseRevision = provenance.Revision
	}
	return c, append(files, provenanceFile), err
}

// findHead has no tensors for safetensors, which are fetched with the other weights.
func findHead(ctx context.Context, source weights.Source) (file string, _ nn.Tensors, _ error) {
	files, err := present(ctx, source, headFile, trainedHeadFile)
	if err != nil {
		return "", nil, err
	}
	if len(files) > 1 {
		return "", nil, fmt.Errorf("%s has both %s and %s; keep only the one that is meant",
			source, headFile, trainedHeadFile)
	}
	if files[0] == headFile {
		return headFile, nil, nil
	}
	path, err := source.Fetch(ctx, trainedHeadFile)
	if err != nil {
		return "", nil, err
	}
	entries, err := weights.ReadTorch(path)
	if err != nil {
		return "", nil, err
	}
	tensors, err := qwenrun.StateDict(entries)
	if err != nil {
		return "", nil, fmt.Errorf("%s is not a Decider head: %w; fetch or save it again", path, err)
	}
	return trainedHeadFile, tensors, nil
}

// present returns those of the names that the source has, and fails if that is none.
func present(ctx context.Context, source weights.Source, names ...string) (found []string, _ error) {
	for _, name := range names {
		has, err := configfile.Has(ctx, source, name)
		if err != nil {
			return nil, err
		}
		if has {
			found = append(found, name)
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	// The source's own error says whether the file is absent or out of reach.
	_, _, err := source.Stat(ctx, names[0])
	return names[:1], err
}
