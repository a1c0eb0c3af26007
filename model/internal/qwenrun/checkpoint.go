package qwenrun

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gavel/model/family"
	"gavel/model/internal/configfile"
	"gavel/model/qwen"
	"gavel/tokenize"
	"gavel/weights"
)

// TokenizerFile is in the checkpoint's own folder.
const TokenizerFile = "tokenizer.json"

const backboneFile = "config.json"

// checkpoint is a Description whose backbone has been found and accepted.
type checkpoint struct {
	Description
	// base has the backbone. It is Source itself for a full-weight checkpoint.
	base     weights.Source
	backbone qwen.Config
	shards   []string
	// These are shared by the models loaded from the checkpoint.
	tokenizer tokenize.Tokenizer
	layout    Layout
	cache     *prefixCache
}

// Inspect reads the small files of a checkpoint's adapter and backbone.
func Inspect(ctx context.Context, d Description) (_ family.Checkpoint, err error) {
	c := &checkpoint{Description: d, base: d.Source, cache: newPrefixCache(d.Options.StateCache)}
	if d.Answers == nil {
		c.Answers = RowPerQuestion
	}
	if d.NonCausal {
		c.cache.budget = 0
	}
	if d.Base != "" {
		if err := c.findBase(ctx); err != nil {
			return nil, err
		}
	}
	if err := configfile.Read(ctx, c.base, backboneFile, &c.backbone); err != nil {
		return nil, fmt.Errorf("the backbone %s: %w", c.base, err)
	}
	c.backbone.NonCausal = d.NonCausal
	needed := func(name string) bool { return !outsideBackbone(name) || d.OutputEmbedding && name == outputLayer }
	c.shards, err = weights.ShardNames(ctx, c.base, needed)
	return c, err
}

func (c *checkpoint) findBase(ctx context.Context) error {
	marker, err := c.Source.Fetch(ctx, c.Marker)
	if err != nil {
		return err
	}
	dir := filepath.Dir(marker)
	if c.Adapter != nil {
		if err := c.checkAdaptersBase(ctx, dir); err != nil {
			return err
		}
	}
	if folder := localFolder(dir, c.Base); folder != "" {
		c.base = weights.Folder(folder)
		return nil
	}
	if !isHubID(c.Base) {
		return fmt.Errorf("%s names the base %s, which is no folder here and no Hub id; put the base there",
			c.Marker, c.Base)
	}
	c.base, err = weights.Hub(c.Base, c.BaseRevision, c.Options.Hub)
	return err
}

func (c *checkpoint) checkAdaptersBase(ctx context.Context, dir string) error {
	var adapter struct {
		Base string `json:"base_model_name_or_path"`
	}
	err := configfile.Read(ctx, c.Source, c.Adapter.configFile(), &adapter)
	if errors.Is(err, fs.ErrNotExist) {
		return configfile.Mismatch("%s says that the weights are a LoRA adapter, but there is no %s",
			c.Marker, c.Adapter.configFile())
	}
	if err != nil {
		return err
	}
	// An adapter's config keeps the name that its base had in training. That says
	// something only if both names are folders here, or both are Hub ids.
	folder, trainedOn := localFolder(dir, c.Base), localFolder(dir, adapter.Base)
	bothFolders := folder != "" && trainedOn != ""
	bothOnHub := folder == "" && trainedOn == "" && isHubID(adapter.Base)
	if bothFolders && folder != trainedOn || bothOnHub && !strings.EqualFold(adapter.Base, c.Base) {
		return configfile.Mismatch("the adapter is for another base: it names %s, and %s names %s",
			adapter.Base, c.Marker, c.Base)
	}
	return nil
}

// localFolder resolves a name beside the checkpoint or else from the working
// directory, and is empty if it is no folder.
func localFolder(dir, name string) string {
	candidates := []string{name}
	if name != "" && !filepath.IsAbs(name) {
		candidates = []string{filepath.Join(dir, name), name}
	}
	for _, candidate := range candidates {
		if info, err := os.Stat(candidate); err == nil && info.IsDir() {
			absolute, _ := filepath.Abs(candidate)
			resolved, _ := filepath.EvalSymlinks(absolute)
			return resolved
		}
	}
	return ""
}

func isHubID(name string) bool {
	return strings.Count(name, "/") == 1 && !strings.ContainsAny(name[:1], "./~") && !strings.Contains(name, ":")
}

// Files lists the files that the checkpoint and its base consist of.
func (c *checkpoint) Files() []weights.File {
	own := append([]string{c.Marker}, c.MoreFiles...)
	if c.HeadFile != "" && c.HeadFile != c.Marker {
		own = append(own, c.HeadFile)
	}
	own = append(own, TokenizerFile)
	if c.Adapter != nil {
		own = append(own, c.Adapter.configFile(), c.Adapter.weightsFile())
	}
	base := append([]string{backboneFile}, c.shards...)
	return slices.Concat(weights.Files(c.Source, own...), weights.Files(c.base, base...))
}

func (c *checkpoint) MatrixValues() int64 { return c.backbone.MatrixValues() }

// OtherBytes counts the prefix cache, the head, and the embedding table in bf16, as Qwen's are stored.
func (c *checkpoint) OtherBytes(tablesOnDevice bool) int64 {
	total := c.cache.budget + 4*c.HeadValues
	if tablesOnDevice {
		total += 2 * int64(c.backbone.Vocabulary) * int64(c.backbone.Hidden)
	}
	return total
}

func (c *checkpoint) Notes() []string { return c.Description.Notes }
