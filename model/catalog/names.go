package catalog

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gavel/weights"
)

// Default is the model that is served when none is named.
const Default = "laya"

// place is where a checkpoint is: in a repository of the Hub, or in a folder.
type place struct {
	repo, revision, subfolder string
	dir                       string
}

// entry is a catalog name. Its figures come from the published file sizes and
// shapes, and stand in until the files themselves are here.
type entry struct {
	name string
	place
	// leastSize is a lower bound. For the larger Kevs it has only the text
	// backbone, in bf16, of shards that hold other tensors too.
	leastSize, matrixValues int64
}

const (
	layaRepo     = "convaiinnovations/laya"
	layaRevision = "55cf4c4ebb4ebe31b2550e8bdf3bd21b99753851"
)

var entries = []entry{
	{"laya", place{repo: layaRepo, revision: layaRevision}, 846e6, 369_360_896},
	{"laya-multilingual", place{repo: layaRepo, revision: layaRevision, subfolder: "multilingual"}, 678e6, 125_042_688},
	{"laya-typed", place{repo: layaRepo, revision: layaRevision, subfolder: "typed-decisions"}, 846e6, 369_360_896},
	{"kev-0.8b", place{repo: "jaredpalmer/kev-0.8b", revision: "v1.0"}, 1.8e9, 497_614_848},
	{"kev-4b", place{repo: "jaredpalmer/kev-4b", revision: "v1.0"}, 8.5e9, 3_569_090_560},
	{"kev-9b", place{repo: "jaredpalmer/kev-9b", revision: "v1.0"}, 16e9, 6_918_504_448},
}

// Names lists the catalog.
func Names() []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.name
	}
	return names
}

// resolve turns a spec into the name that the model answers to, and its files.
func resolve(spec string, hub weights.HubOptions) (name string, source weights.Source, err error) {
	name, at, err := parse(spec)
	if err != nil {
		return "", nil, err
	}
	source, err = at.source(hub)
	return name, source, err
}

func parse(spec string) (name string, at place, err error) {
	spec = cmp.Or(spec, Default)
	if alias, rest, named := strings.Cut(spec, "="); named && !isFolder(spec) && !strings.Contains(alias, "/") {
		if alias == "" || rest == "" {
			return "", at, fmt.Errorf("%q needs a name before the = and a model after it", spec)
		}
		name, spec = alias, rest
	}
	id, revision, _ := strings.Cut(spec, "@")
	for _, e := range entries {
		if e.name == id {
			e.revision = cmp.Or(revision, e.revision)
			return cmp.Or(name, id), e.place, nil
		}
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(spec, "~/") {
		// A shell does not expand the tilde in name=~/model.
		spec = filepath.Join(home, spec[2:])
	}
	if isFolder(spec) {
		dir, err := filepath.Abs(spec)
		return cmp.Or(name, filepath.Base(dir)), place{dir: dir}, err
	}
	if _, err := os.Stat(spec); err == nil {
		return "", at, fmt.Errorf("%s is a file; name the checkpoint's folder", spec)
	}
	parts := strings.SplitN(id, "/", 3)
	if len(parts) < 2 || isPath(spec) {
		return "", at, fmt.Errorf("%q is no folder, no Hub id (owner/repo) and none of %s", spec, strings.Join(Names(), ", "))
	}
	at = place{repo: parts[0] + "/" + parts[1], revision: cmp.Or(revision, "main"), subfolder: strings.Trim(strings.Join(parts[2:], ""), "/")}
	return cmp.Or(name, id), at, nil
}

func isPath(spec string) bool { return filepath.IsAbs(spec) || strings.HasPrefix(spec, ".") }

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func (p place) source(options weights.HubOptions) (weights.Source, error) {
	if p.dir != "" {
		return weights.Folder(p.dir), nil
	}
	source, err := weights.Hub(p.repo, p.revision, options)
	if err != nil || p.subfolder == "" {
		return source, err
	}
	return subfolder{source, p.subfolder}, nil
}

// subfolder is a checkpoint that shares its repository with others.
type subfolder struct {
	weights.Source
	folder string
}

func (s subfolder) Fetch(ctx context.Context, name string) (string, error) {
	return s.Source.Fetch(ctx, path.Join(s.folder, name))
}

func (s subfolder) Stat(ctx context.Context, name string) (int64, bool, error) {
	return s.Source.Stat(ctx, path.Join(s.folder, name))
}

func (s subfolder) String() string {
	repo, revision, pinned := strings.Cut(s.Source.String(), "@")
	if !pinned {
		return path.Join(repo, s.folder)
	}
	return path.Join(repo, s.folder) + "@" + revision
}
