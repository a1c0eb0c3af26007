package catalog

import (
	"fmt"
	"path"
	"strings"

	"gavel/model/family"
	"gavel/weights"
	"gavel/weights/hubcache"
)

// offline keeps List and Remove from the network.
var offline = weights.HubOptions{Offline: true}

// snapshot is files of one commit in the Hub's cache.
type snapshot struct {
	repo   hubcache.Repo
	commit string
	files  []string
}

func (s snapshot) size() int64 { return s.repo.Size(s.commit, s.files) }

// cached is a checkpoint in the Hub's cache, whole or not. Its files are all
// those in its folder, but for other checkpoints' folders, and end with its marker.
type cached struct {
	snapshot
	subfolder, marker string
	family            family.Family
	// base has no files unless this is an adapter whose base is cached.
	base snapshot
}

// scanCache finds every checkpoint in the Hub's cache.
func scanCache() (all []*cached, err error) {
	root := weights.CacheDir()
	repos, err := hubcache.Repos(root)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cache (%w); set HF_HUB_CACHE to a folder that you can read", err)
	}
	for _, repo := range repos {
		for _, commit := range repo.Commits() {
			files, err := repo.Files(commit)
			if err != nil {
				return nil, fmt.Errorf("cannot read %s (%w); run this as the user who owns the cache",
					repo.Snapshot(commit, ""), err)
			}
			all = append(all, snapshot{repo, commit, files}.checkpoints()...)
		}
	}
	return all, nil
}

func (s snapshot) checkpoints() (found []*cached) {
	byFolder := map[string]*cached{}
	for _, kind := range family.All() {
		for _, marker := range kind.Markers {
			for _, file := range s.files {
				folder, name := path.Split(file)
				if name != marker || byFolder[path.Dir(file)] != nil {
					continue
				}
				c := &cached{subfolder: strings.TrimSuffix(folder, "/"), marker: file, family: kind}
				c.snapshot = snapshot{repo: s.repo, commit: s.commit}
				byFolder[path.Dir(file)] = c
				found = append(found, c)
			}
		}
	}
	for _, file := range s.files {
		folder := path.Dir(file)
		for byFolder[folder] == nil && folder != "." {
			folder = path.Dir(folder)
		}
		if c := byFolder[folder]; c != nil && file != c.marker {
			c.files = append(c.files, file)
		}
	}
	for _, c := range found {
		c.files = append(c.files, c.marker)
		c.base = c.findBase()
	}
	return found
}

func (c *cached) findBase() snapshot {
	if c.family.Base == nil {
		return snapshot{}
	}
	id, revision := c.family.Base(c.repo.Snapshot(c.commit, c.marker))
	source, err := weights.Hub(id, revision, offline)
	if err != nil || source.Revision() == "" {
		return snapshot{}
	}
	base := snapshot{repo: hubcache.Repo{Root: c.repo.Root, ID: id}, commit: source.Revision()}
	base.files, _ = base.repo.Files(base.commit) // scanCache reports a snapshot that cannot be read
	return base
}

func (c *cached) at(revision string) place {
	return place{repo: c.repo.ID, revision: revision, subfolder: c.subfolder}
}

// isAt reports whether a place means this checkpoint.
func (c *cached) isAt(p place) bool {
	return p == c.at(p.revision) && c.repo.CommitOf(p.revision) == c.commit
}

// spec is the shortest way to name the checkpoint.
func (c *cached) spec() string {
	name, usual := path.Join(c.repo.ID, c.subfolder), "main"
	for _, e := range entries() {
		if placeOf(e) == c.at(e.Revision) {
			name, usual = e.Name, e.Revision
		}
	}
	if c.isAt(c.at(usual)) {
		return name
	}
	for _, revision := range append(c.repo.Refs(), c.commit[:8]) {
		if c.isAt(c.at(revision)) {
			return name + "@" + revision
		}
	}
	return name + "@" + c.commit
}
