package catalog

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"gavel/weights/prepared"
)

// derived is the folder of prepared weights, or empty if there is none. Open
// files them there by source, as that was typed, and then by commit.
type derived string

func (o Options) derived() derived {
	if o.CacheDir == Off {
		return ""
	}
	if root, err := prepared.DefaultRoot(); o.CacheDir == "" && err == nil {
		return derived(root)
	}
	return derived(o.CacheDir)
}

// all returns the folder of each source.
func (d derived) all() (dirs []string) {
	if d == "" {
		return nil
	}
	parent := filepath.Dir(prepared.Dir(string(d), ""))
	sources, _ := os.ReadDir(parent) // absent at first
	for _, source := range sources {
		if source.IsDir() {
			dirs = append(dirs, filepath.Join(parent, source.Name()))
		}
	}
	return dirs
}

// ofPlace returns the folder of a place as it is spelt, if there is one.
func (d derived) ofPlace(p place) []string {
	source, err := p.source(offline)
	if err != nil || d == "" {
		return nil
	}
	if dir := prepared.Dir(string(d), source.String()); isFolder(dir) {
		return []string{dir}
	}
	return nil
}

// of returns the folders of a cached checkpoint, however its revision was typed.
func (d derived) of(c *cached, all []*cached) (dirs []string) {
	sources := d.all()
	// If the commit does not say whose a folder is, try each spelling.
	if slices.ContainsFunc(all, func(other *cached) bool { return other != c && other.commit == c.commit }) {
		revisions := append(c.repo.Refs(), "main")
		for length := 7; length <= len(c.commit); length++ {
			revisions = append(revisions, c.commit[:length])
		}
		sources = nil
		for _, revision := range revisions {
			sources = append(sources, d.ofPlace(c.at(revision))...)
		}
	}
	commitFolder := filepath.Base(prepared.Dir("", c.commit)) // commits are digested as sources are
	for _, source := range sources {
		if dir := filepath.Join(source, commitFolder); isFolder(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func sizeOf(dirs []string) (size int64) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil // another process may be replacing it
			}
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				size += info.Size()
			}
			return nil
		})
	}
	return size
}

func removeDerived(dirs []string) error {
	for _, dir := range dirs {
		if err := os.RemoveAll(dir); err != nil {
			return fmt.Errorf("%w; run this as the user who owns the folder", err)
		}
		_ = syscall.Rmdir(filepath.Dir(dir))
	}
	return nil
}
