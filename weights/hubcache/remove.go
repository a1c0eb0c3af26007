package hubcache

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gavel/internal/osfile"
)

// Removed is the bytes that a removal dealt with.
type Removed struct {
	Freed  int64
	Shared int64 // kept for other entries
	Stored int64 // unlinked, but left in the Xet store, whose records only Python keeps
}

// XetStore is where Python's huggingface_hub keeps large files for all repositories.
func (r Repo) XetStore() string { return filepath.Join(r.Root, "blobs") }

// Remove deletes entries of a snapshot, in order, with the blobs that no other
// entry links to. With leftovers, it also deletes what nothing links to at all,
// such as unfinished downloads. It follows no link out of the repository.
func (r Repo) Remove(commit string, names []string, leftovers bool) (removed Removed, err error) {
	blobs, err := r.blobsOf(commit, names, leftovers)
	if err != nil {
		return removed, err
	}
	// A download links a blob while it holds the blob's lock, so none gains a link from here on.
	for hash := range blobs {
		lock := r.Lock(hash)
		if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o777); err != nil {
			return removed, err
		}
		defer lock.Close()
		if locked, err := lock.TryLock(); err != nil {
			return removed, err
		} else if !locked {
			return removed, fmt.Errorf("another process is downloading a file of %s; try again once it has ended", r.ID)
		}
	}
	used, err := r.linked(commit, names)
	if err != nil {
		return removed, err
	}
	// Blobs go first, so that a removal that is cut short can be run again.
	var doomed []string
	for hash, files := range blobs {
		if !used[hash] {
			doomed = append(doomed, files...)
		} else if info, err := os.Stat(r.Blob(hash)); err == nil {
			removed.Shared += info.Size()
		}
	}
	for _, name := range names {
		doomed = append(doomed, r.Snapshot(commit, name))
	}
	for _, file := range doomed {
		stored := r.storedSize(file)
		info, err := os.Lstat(file)
		if err == nil {
			err = os.Remove(file)
		}
		if unlessAbsent(err) != nil {
			return removed, fmt.Errorf("%w; run this as the user who owns the cache%s", err, osfile.OrCloseIt)
		}
		if err == nil && info.Mode().IsRegular() {
			removed.Freed += info.Size()
		}
		removed.Stored += stored
	}
	return removed, r.prune(commit, names)
}

// storedSize is the size of the file in the Xet store that a link names, or 0.
func (r Repo) storedSize(link string) int64 {
	target, _ := os.Readlink(link)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(link), target)
	}
	if info, err := os.Stat(target); err == nil && filepath.Dir(filepath.Dir(target)) == r.XetStore() {
		return info.Size()
	}
	return 0
}

// blobsOf returns, by hash, the files in the blobs folder that a removal may delete.
func (r Repo) blobsOf(commit string, names []string, leftovers bool) (map[string][]string, error) {
	own := map[string]bool{}
	for _, name := range names {
		own[r.HashOf(commit, name)] = true
	}
	used, err := r.linked(commit, names)
	if err != nil {
		return nil, err
	}
	files, err := filesUnder(r.Path("blobs"))
	blobs := map[string][]string{}
	for _, file := range files {
		hash, _, _ := strings.Cut(file, ".")
		if Hash.MatchString(hash) && (own[hash] || leftovers && !used[hash]) {
			blobs[hash] = append(blobs[hash], r.Blob(file))
		}
	}
	return blobs, err
}

// linked returns the blobs that snapshots link to, leaving out some entries of one commit.
func (r Repo) linked(commit string, except []string) (map[string]bool, error) {
	entries, err := filesUnder(r.Path("snapshots"))
	if err != nil {
		return nil, fmt.Errorf("cannot tell which files of %s are in use (%w); run this as the user who owns the cache",
			r.ID, err)
	}
	used := map[string]bool{}
	for _, entry := range entries {
		if of, name, _ := strings.Cut(entry, "/"); of != commit || !slices.Contains(except, name) {
			used[r.HashOf(of, name)] = true
		}
	}
	return used, nil
}

// prune removes the folders that are now empty, and the records of a commit that
// is gone. Rmdir, unlike os.Remove, leaves a link to a folder alone.
func (r Repo) prune(commit string, names []string) error {
	for _, name := range names {
		for dir := name; dir != "."; {
			dir = path.Dir(dir)
			_ = syscall.Rmdir(r.Snapshot(commit, dir))
		}
	}
	if slices.Contains(r.Commits(), commit) {
		return nil
	}
	// Python takes a ref without a snapshot for a damaged cache.
	records := []string{r.Path(".no_exist", commit), r.Path("trees", commit+".json")}
	for _, ref := range r.Refs() {
		if r.CommitOf(ref) == commit {
			records = append(records, r.Path("refs", ref))
		}
	}
	if info, err := os.Lstat(r.Path()); err == nil && info.IsDir() &&
		unlessAbsent(syscall.Rmdir(r.Path("blobs"))) == nil && syscall.Rmdir(r.Path("snapshots")) == nil {
		records = []string{r.Path()}
	}
	for _, record := range records {
		if err := os.RemoveAll(record); err != nil {
			return err
		}
	}
	return nil
}
