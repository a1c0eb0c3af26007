// Package hubcache finds and removes files in the Hugging Face cache, which is
// laid out as Python's huggingface_hub does:
//
//	models--owner--repo/blobs/HASH             contents, or a link into the Xet store
//	models--owner--repo/blobs/HASH*.incomplete a download that can be resumed
//	models--owner--repo/snapshots/COMMIT/NAME  relative links to blobs
//	models--owner--repo/refs/REVISION          the commit of a branch or tag
//	models--owner--repo/.no_exist/COMMIT/NAME  empty marks for files known to be absent
//	models--owner--repo/trees/COMMIT.json      Python's listing of a commit
//	.locks/models--owner--repo/HASH.lock       held while a blob is written
//	blobs/XX/XETHASH                           the Xet store, which Python shares between repositories
package hubcache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// The forms of a commit, and of a blob's name: git's SHA-1, or SHA-256 for a large file.
var (
	FullCommit  = regexp.MustCompile(`^[0-9a-f]{40}$`)
	shortCommit = regexp.MustCompile(`^[0-9a-f]{7,39}$`)
	Hash        = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

const modelPrefix = "models--"

// Repo is one model repository in the cache at Root. It need not exist.
type Repo struct{ Root, ID string }

// Repos lists the model repositories in the cache at root.
func Repos(root string) ([]Repo, error) {
	folders, err := os.ReadDir(root)
	var repos []Repo
	for _, folder := range folders {
		if id, isModel := strings.CutPrefix(folder.Name(), modelPrefix); isModel {
			repos = append(repos, Repo{root, strings.ReplaceAll(id, "--", "/")})
		}
	}
	return repos, unlessAbsent(err)
}

func (r Repo) folder() string { return modelPrefix + strings.ReplaceAll(r.ID, "/", "--") }

// Path is a place inside the repository's folder.
func (r Repo) Path(parts ...string) string {
	return filepath.Join(r.Root, r.folder(), filepath.Join(parts...))
}

// Blob is the file with the contents that have a hash.
func (r Repo) Blob(hash string) string { return r.Path("blobs", hash) }

// Snapshot is a file of a commit.
func (r Repo) Snapshot(commit, name string) string { return r.Path("snapshots", commit, name) }

// Lock returns the lock of a blob, not yet taken.
func (r Repo) Lock(hash string) *flock.Flock {
	return flock.New(filepath.Join(r.Root, ".locks", r.folder(), hash+".lock"), flock.SetPermissions(0o664))
}

// Commits lists the commits that have a snapshot.
func (r Repo) Commits() (commits []string) {
	snapshots, _ := os.ReadDir(r.Path("snapshots")) // absent until a file has arrived
	for _, snapshot := range snapshots {
		if snapshot.IsDir() && FullCommit.MatchString(snapshot.Name()) {
			commits = append(commits, snapshot.Name())
		}
	}
	return commits
}

// Refs lists the branches and tags whose commit is recorded.
func (r Repo) Refs() []string {
	refs, _ := filesUnder(r.Path("refs"))
	return refs
}

// CommitOf returns the commit that a revision was last seen to mean, or "".
func (r Repo) CommitOf(revision string) string {
	if FullCommit.MatchString(revision) {
		return revision
	}
	ref := r.Path("refs", revision)
	if info, err := os.Stat(ref); err == nil && info.Mode().IsRegular() && info.Size() <= 1<<10 {
		data, _ := os.ReadFile(ref)
		if commit := strings.TrimSpace(string(data)); FullCommit.MatchString(commit) {
			return commit
		}
	}
	matches := slices.DeleteFunc(r.Commits(), func(commit string) bool { return !strings.HasPrefix(commit, revision) })
	if len(matches) != 1 || !shortCommit.MatchString(revision) {
		return ""
	}
	return matches[0]
}

// Files lists a snapshot's entries, broken links included.
func (r Repo) Files(commit string) ([]string, error) { return filesUnder(r.Snapshot(commit, "")) }

// HashOf returns the blob that a snapshot's entry links to, or "".
func (r Repo) HashOf(commit, name string) string { return LinkedHash(r.Snapshot(commit, name)) }

// LinkedHash returns the name of the blob that path is a link to, or "".
func LinkedHash(path string) string {
	target, _ := os.Readlink(path)
	folder, hash := filepath.Split(target)
	if filepath.Base(folder) != "blobs" || !Hash.MatchString(hash) {
		return ""
	}
	return hash
}

// Size adds up the contents of a snapshot's entries.
func (r Repo) Size(commit string, names []string) (size int64) {
	for _, name := range names {
		if info, err := os.Stat(r.Snapshot(commit, name)); err == nil {
			size += info.Size()
		}
	}
	return size
}

// filesUnder follows no link below dir.
func filesUnder(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return unlessAbsent(err)
	})
	return names, err
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
