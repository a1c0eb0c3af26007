package pointer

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
	layout Layout
	cache  *stateCache
}

// Inspect reads the small files of a checkpoint's adapter and backbone.
func Inspect(ctx context.Context, d Description) (_ family.Checkpoint, err error) {
	c := &checkpoint{Description: d, base: d.Source, cache: newStateCache(d.Options.StateCache)}
	if d.Base != "" {
		if err := c.findBase(ctx); err != nil {
			return nil, err
		}
	}
	if err := configfile.Read(ctx, c.base, backboneFile, &c.backbone); err != nil {
		return nil, fmt.Errorf("the backbone %s: %w", c.base, err)
	}
	c.shards, err = weights.ShardNames(ctx, c.base, func(name string) bool { return !outsideBackbone(name) })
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
	switch folder := localFolder(dir, c.Base); {
	case folder != "":
		c.base = weights.Folder(folder)
	case isHubID(c.Base):
		c.base, err = weights.Hub(c.Base, c.BaseRevision, c.Options.Hub)
	default:
		err = fmt.Errorf("%s names the base %s, which is no folder here and no Hub id; put the base there", c.Marker, c.Base)
	}
	return err
}

func (c *checkpoint) checkAdaptersBase(ctx context.Context, dir string) error {
	var adapter struct {
		Base string `json:"base_model_name_or_path"`
	}
	err := configfile.Read(ctx, c.Source, c.Adapter.configFile(), &adapter)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s says that the weights are a LoRA adapter, but there is no %s; take all files from one checkpoint", c.Marker, c.Adapter.configFile())
	} else if err != nil {
		return err
	}
	// An adapter's config keeps the name that its base had in training. That says
	// something only if both names are folders here, or both are Hub ids.
	folder, trainedOn := localFolder(dir, c.Base), localFolder(dir, adapter.Base)
	bothFolders := folder != "" && trainedOn != ""
	bothOnHub := folder == "" && trainedOn == "" && isHubID(adapter.Base)
	if bothFolders && folder != trainedOn || bothOnHub && !strings.EqualFold(adapter.Base, c.Base) {
		return fmt.Errorf("the adapter is for another base: it names %s, and %s names %s; take all files from one checkpoint", adapter.Base, c.Marker, c.Base)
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
	return strings.Count(name, "/") == 1 && !strings.ContainsAny(name[:1], "./~")
}

// Files lists the files that the checkpoint and its base consist of.
func (c *checkpoint) Files() []weights.File {
	own := slices.Concat([]string{c.Marker}, c.MoreFiles, []string{TokenizerFile})
	if c.Adapter != nil {
		own = append(own, c.Adapter.configFile(), c.Adapter.weightsFile())
	}
	return slices.Concat(weights.Files(c.Source, own...), weights.Files(c.base, backboneFile), weights.Files(c.base, c.shards...))
}

func (c *checkpoint) MatrixValues() int64 { return c.backbone.MatrixValues() }

// OtherBytes takes the table to be in bf16, as Qwen's are.
func (c *checkpoint) OtherBytes(tablesOnDevice bool) int64 {
	if tablesOnDevice {
		return c.Options.StateCache + 2*int64(c.backbone.Vocabulary)*int64(c.backbone.Hidden)
	}
	return c.Options.StateCache
}

func (c *checkpoint) Notes() []string { return nil }
