package weights

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"gavel/internal/download"
	"gavel/weights/hubcache"
)

// HubOptions adjusts a Hub source. The zero value is silent and prefers the cache.
type HubOptions struct {
	// Progress receives a progress bar for each large download.
	Progress io.Writer
	// Refresh asks the Hub what a branch or tag points to even when the cache has an answer,
	// and asks again for files that the cache holds to be absent. It also checks cached files
	// against their hashes, and fetches damaged ones again. Offline, it only checks.
	Refresh bool
	// Offline forbids the network, as HF_HUB_OFFLINE does.
	Offline bool
}

var repoID = regexp.MustCompile(`^(\w([\w.-]{0,94}\w)?/)?\w([\w.-]{0,94}\w)?$`)

// Hub returns a model repository on the Hugging Face Hub as a Source. revision is a branch, a tag,
// or a full or short commit; "" means main. All files come from one commit.
//
// Files are kept under CacheDir, where Python's huggingface_hub finds them too, and a cached
// file needs no network. HF_TOKEN (or the token file), HF_ENDPOINT and HF_HUB_OFFLINE apply.
func Hub(id, revision string, options HubOptions) (Source, error) {
	if !repoID.MatchString(id) || strings.Contains(id, "--") || strings.Contains(id, "..") {
		return nil, fmt.Errorf("%q is not a Hub id: write it as owner/repo, in letters, digits and single . _ -", id)
	}
	revision = cmp.Or(revision, "main")
	if !isSafePath(revision) {
		return nil, fmt.Errorf("%q is not a revision: give a branch, a tag or a commit", revision)
	}
	h := &hub{
		id: id, revision: revision, options: options, offline: "HubOptions.Offline", verify: options.Refresh,
		cache: newRepoCache(id), remote: map[string]remoteFile{},
	}
	if !options.Offline {
		client, err := newHubClient(id, options.Progress)
		if err != nil {
			return nil, err
		}
		h.client = client
		h.offline = offlineSwitch()
	}
	h.options.Refresh = options.Refresh && h.offline == ""
	if hubcache.FullCommit.MatchString(revision) {
		h.commit.Store(revision)
	} else if !h.options.Refresh {
		h.commit.Store(h.cache.CommitOf(revision))
	}
	return h, nil
}

type hub struct {
	id, revision string
	options      HubOptions
	offline      string // the setting that forbids the network, if any
	verify       bool
	verified     sync.Map // whether each fileState was sound
	client       *hubClient
	cache        repoCache

	commit atomic.Value // a string, which never changes once it is not empty
	moved  atomic.Bool  // the commit came from the Hub, and the cache's ref has yet to follow

	// asking lets one lookup run at a time, so that the first fixes the commit for all.
	asking sync.Mutex
	remote map[string]remoteFile
	unsure []string // files that got a bare 404 before the revision was known to exist
}

func (h *hub) String() string {
	switch {
	case h.revision == "main":
		return h.id
	case hubcache.FullCommit.MatchString(h.revision):
		return h.id + "@" + h.revision[:8]
	}
	return h.id + "@" + h.revision
}

func (h *hub) Revision() string {
	commit, _ := h.commit.Load().(string)
	return commit
}

func (h *hub) Stat(ctx context.Context, name string) (int64, bool, error) {
	file, cached, err := h.locate(ctx, name)
	if err == nil && !cached {
		// Another revision may have brought the same contents.
		size, found := fileSize(h.cache.Blob(file.hash))
		_, _, damaged := h.inSnapshot(file.commit, name, file.hash)
		if found && file.size < 0 {
			file.size = size
		}
		cached = found && size == file.size && !damaged
	}
	return max(file.size, 0), cached, err
}

func (h *hub) Fetch(ctx context.Context, name string) (string, error) {
	file, cached, err := h.locate(ctx, name)
	if err != nil {
		return "", err
	}
	if !cached {
		if err := h.download(ctx, name, file); err != nil {
			return "", fmt.Errorf("cannot download %s of %s: %w", name, h, err)
		}
	}
	if h.verify && strings.HasSuffix(name, ".safetensors") {
		// The right hash does not show that the upload was whole.
		set, err := OpenSafetensors(h.cache.Snapshot(file.commit, name))
		if err != nil {
			return "", err
		}
		set.Close()
	}
	// Only a fetch moves the ref, so that a look at sizes leaves an older, complete revision in use.
	if h.moved.Load() {
		if err := h.cache.setCommit(h.revision, file.commit); err != nil {
			return "", download.DiskError(err, cacheVariable)
		}
		h.moved.Store(false)
	}
	return h.cache.Snapshot(file.commit, name), nil
}

// locate finds a file in the cache's snapshot, or else on the Hub.
func (h *hub) locate(ctx context.Context, name string) (file remoteFile, cached bool, err error) {
	if err := checkFileName(name); err != nil {
		return remoteFile{}, false, err
	}
	knownAbsent := false
	if commit := h.Revision(); commit != "" {
		size, found, damaged := h.inSnapshot(commit, name, h.hashToVerify(ctx, commit, name))
		if found {
			return remoteFile{commit: commit, size: size}, true, nil
		}
		if damaged && h.offline != "" {
			return remoteFile{}, false, fmt.Errorf("%s is damaged, since it does not have its hash: "+
				"copy it again, or unset %s and pull the model", h.cache.Snapshot(commit, name), h.offline)
		}
		knownAbsent = h.cache.isAbsent(commit, name)
	}
	if knownAbsent && !h.options.Refresh {
		return remoteFile{}, false, noSuchFile(h, name)
	}
	if h.offline != "" {
		return remoteFile{}, false, errorOf(ErrOffline, "%s of %s is not in the cache and %s is set: "+
			"unset it to download the file", name, h, h.offline)
	}
	file, err = h.lookUp(ctx, name)
	if knownAbsent && errors.Is(err, ErrOffline) {
		err = noSuchFile(h, name)
	}
	if err != nil {
		return remoteFile{}, false, err
	}
	_, cached, _ = h.inSnapshot(file.commit, name, file.hash)
	return file, cached, nil
}

// lookUp asks the Hub about a file, and records what the answer says of the commit.
func (h *hub) lookUp(ctx context.Context, name string) (remoteFile, error) {
	h.asking.Lock()
	defer h.asking.Unlock()
	file, asked := h.remote[name]
	if !asked {
		var err error
		file, err = h.describe(ctx, name)
		if err != nil {
			return file, err
		}
		h.remote[name] = file
	}
	if file.absent {
		h.cache.markAbsent(file.commit, name)
		return file, noSuchFile(h, name)
	}
	return file, nil
}

func (h *hub) describe(ctx context.Context, name string) (remoteFile, error) {
	file, err := h.client.describe(ctx, cmp.Or(h.Revision(), h.revision), name)
	if errors.Is(err, ErrRefused) {
		// Access is to a whole repository, which may not even have this file.
		return file, fmt.Errorf("cannot get %s: %w", h, err)
	}
	if err != nil {
		return file, fmt.Errorf("cannot get %s of %s: %w", name, h, err)
	}
	if file.commit == "" && h.Revision() != "" && (len(h.remote) > 0 || h.cache.hasSnapshot(h.Revision())) {
		file.commit = h.Revision()
	}
	if file.commit == "" {
		// Mirrors give the same bare 404 for a missing file, revision or repository.
		h.unsure = append(h.unsure, name)
		return file, errorOf(fs.ErrNotExist, "the Hub has no %s for %s: check the id and the revision", name, h)
	}
	return file, h.pin(file.commit)
}

func (h *hub) pin(commit string) error {
	if h.Revision() == "" {
		h.moved.Store(true)
		h.commit.Store(commit)
	}
	if commit != h.Revision() {
		return fmt.Errorf("asked for commit %s of %s, the Hub answered with %s: check HF_ENDPOINT",
			h.Revision(), h.id, commit)
	}
	for _, name := range h.unsure {
		h.cache.markAbsent(commit, name)
	}
	h.unsure = nil
	return nil
}
