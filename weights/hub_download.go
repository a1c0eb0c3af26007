package weights

import (
	"cmp"
	"context"
	"os"

	"gavel/internal/download"
)

// download brings a file into the cache.
func (h *hub) download(ctx context.Context, name string, file remoteFile) error {
	lock := h.cache.Lock(file.hash)
	if err := download.Lock(ctx, lock, name, h.options.Progress, cacheVariable); err != nil {
		return err
	}
	defer lock.Close()
	if _, done, _ := h.inSnapshot(file.commit, name, file.hash); done {
		return nil // whoever held the lock fetched it
	}
	if err := h.client.files.Fetch(ctx, download.File{
		URL: h.client.address(file.commit, name), Path: h.cache.Blob(file.hash), Hash: file.hash, Size: file.size,
		Label: name, Progress: h.options.Progress, MovedBy: cacheVariable,
	}); err != nil {
		return withOtherWays(err)
	}
	return download.DiskError(h.cache.link(file.commit, name, file.hash), cacheVariable)
}

// fileState is a file as it was when its hash was checked.
type fileState struct {
	hash           string
	size, modified int64
}

// hashToVerify asks the Hub, on a refresh, for the hash of a cached file that has no link to tell it.
func (h *hub) hashToVerify(ctx context.Context, commit, name string) string {
	_, cached := fileSize(h.cache.Snapshot(commit, name))
	if !h.options.Refresh || !cached || h.cache.HashOf(commit, name) != "" {
		return ""
	}
	file, _ := h.lookUp(ctx, name) // Without an answer, the file stands, as it does offline.
	return file.hash
}

// inSnapshot reports whether a snapshot has a file. When verifying, one that does not have the
// hash of the blob that it links to, or else the given one, is damaged and does not count.
func (h *hub) inSnapshot(commit, name, hash string) (size int64, found, damaged bool) {
	path := h.cache.Snapshot(commit, name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return 0, false, false
	}
	if !h.verify {
		return info.Size(), true, false
	}
	state := fileState{cmp.Or(h.cache.HashOf(commit, name), hash), info.Size(), info.ModTime().UnixNano()}
	sound, checked := h.verified.Load(state)
	if !checked {
		sound = state.hash == "" || download.Matches(path, state.hash)
		h.verified.Store(state, sound)
	}
	return state.size, sound == true, sound == false
}
