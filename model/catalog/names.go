package catalog

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gavel/model/family"
	"gavel/weights"
)

// place is where a checkpoint is: in a repository of the Hub, or in a folder.
type place struct {
	repo, revision, subfolder string
	dir                       string
}

func placeOf(e family.Entry) place {
	return place{repo: e.Repo, revision: e.Revision, subfolder: e.Subfolder}
}

func entries() (all []family.Entry) {
	for _, kind := range family.All() {
		all = append(all, kind.Catalog...)
	}
	return all
}

// Names lists the catalog.
func Names() (names []string) {
	for _, e := range entries() {
		names = append(names, e.Name)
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
	alias, rest, named := strings.Cut(spec, "=")
	if named && !isFolder(spec) && !strings.Contains(filepath.ToSlash(alias), "/") {
		if alias == "" || rest == "" {
			return "", at, fmt.Errorf("%q needs a name before the = and a model after it", spec)
		}
		name, spec = alias, rest
	}
	id, revision, _ := strings.Cut(spec, "@")
	for _, e := range entries() {
		if e.Name == id {
			e.Revision = cmp.Or(revision, e.Revision)
			return cmp.Or(name, id), placeOf(e), nil
		}
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(filepath.ToSlash(spec), "~/") {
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
		return "", at, fmt.Errorf("%q is no folder, no Hub id (owner/repo) and none of %s",
			spec, strings.Join(Names(), ", "))
	}
	at = place{repo: parts[0] + "/" + parts[1], revision: cmp.Or(revision, "main")}
	at.subfolder = strings.Trim(strings.Join(parts[2:], ""), "/")
	return cmp.Or(name, id), at, nil
}

func isPath(spec string) bool {
	return filepath.IsAbs(spec) || strings.IndexAny(spec, "./") == 0 || filepath.ToSlash(spec) != spec
}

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
	return subfolder{weights.Subfolder{Source: source, Name: p.subfolder}}, nil
}

// subfolder is a checkpoint that shares its repository with others.
type subfolder struct{ weights.Subfolder }

func (s subfolder) String() string {
	repo, revision, pinned := strings.Cut(s.Source.String(), "@")
	if !pinned {
		return path.Join(repo, s.Name)
	}
	return path.Join(repo, s.Name) + "@" + revision
}
