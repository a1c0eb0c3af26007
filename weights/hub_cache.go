package weights

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"gavel/internal/osfile"
	"gavel/internal/replace"
	"gavel/weights/hubcache"
)

// repoCache writes to one repository's folder in the cache.
type repoCache struct{ hubcache.Repo }

func newRepoCache(id string) repoCache { return repoCache{hubcache.Repo{Root: CacheDir(), ID: id}} }

func (c repoCache) setCommit(revision, commit string) error {
	if c.CommitOf(revision) == commit {
		return nil
	}
	return writeText(c.Path("refs", revision), commit)
}

func (c repoCache) hasSnapshot(commit string) bool {
	_, err := os.Stat(c.Snapshot(commit, ""))
	return err == nil
}

func (c repoCache) isAbsent(commit, name string) bool {
	_, marked := fileSize(c.Path(".no_exist", commit, name))
	return marked
}

// markAbsent may fail, as in a read-only cache: the Hub is then asked again next time.
func (c repoCache) markAbsent(commit, name string) {
	_ = writeText(c.Path(".no_exist", commit, name), "")
}

// link points a snapshot's entry at a blob, replacing a broken link.
func (c repoCache) link(commit, name, hash string) error {
	entry := c.Snapshot(commit, name)
	if err := os.MkdirAll(filepath.Dir(entry), 0o777); err != nil {
		return err
	}
	target, err := filepath.Rel(filepath.Dir(entry), c.Blob(hash))
	if err != nil {
		return err
	}
	temporary := entry + "." + rand.Text()
	defer os.Remove(temporary)
	if os.Symlink(target, temporary) == nil && osfile.Rename(temporary, entry) == nil {
		return nil
	}
	// Without links, as for most users of Windows, Python too moves the blob into the snapshot.
	return osfile.Rename(c.Blob(hash), entry)
}

func writeText(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return replace.WriteBytes(path, 0o644, []byte(text))
}
