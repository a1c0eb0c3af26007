package hubcache

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// Remove deletes entries of a snapshot, in order, with the blobs that no other
// entry links to. With leftovers, it also deletes what nothing links to at all,
// such as unfinished downloads. It follows no link out of the repository.
//
// It returns the bytes that it freed, and those that it kept for other entries.
func (r Repo) Remove(commit string, names []string, leftovers bool) (freed, shared int64, err error) {
	blobs, err := r.blobsOf(commit, names, leftovers)
	if err != nil {
		return 0, 0, err
	}
	// A download links a blob while it holds the blob's lock, so none gains a link from here on.
	for hash := range blobs {
		lock := r.Lock(hash)
		if err := os.MkdirAll(path.Dir(lock.Path()), 0o777); err != nil {
			return 0, 0, err
		}
		defer lock.Close()
		if locked, err := lock.TryLock(); err != nil {
			return 0, 0, err
		} else if !locked {
			return 0, 0, fmt.Errorf("another process is downloading a file of %s; try again once it has ended", r.ID)
		}
	}
	used, err := r.linked(commit, names)
	if err != nil {
		return 0, 0, err
	}
	// Blobs go first, so that a removal that is cut short can be run again.
	var doomed []string
	for hash, files := range blobs {
		if !used[hash] {
			doomed = append(doomed, files...)
		} else if info, err := os.Stat(r.Blob(hash)); err == nil {
			shared += info.Size()
		}
	}
	for _, name := range names {
		doomed = append(doomed, r.Snapshot(commit, name))
	}
	for _, file := range doomed {
		info, err := os.Lstat(file)
		if err == nil {
			err = os.Remove(file)
		}
		if unlessAbsent(err) != nil {
			return freed, shared, fmt.Errorf("%w; run this as the user who owns the cache", err)
		}
		if err == nil && info.Mode().IsRegular() {
			freed += info.Size()
		}
	}
	return freed, shared, r.prune(commit, names)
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
		return nil, fmt.Errorf("cannot tell which files of %s are in use (%w); run this as the user who owns the cache", r.ID, err)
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
