package weights

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
)

// fileState is a file as it was when its hash was checked.
type fileState struct {
	hash           string
	size, modified int64
}

// inSnapshot reports whether a snapshot has a file. When verifying, one that does not have the
// hash of the blob that it links to is damaged, and does not count.
func (h *hub) inSnapshot(commit, name string) (size int64, found, damaged bool) {
	path := h.cache.Snapshot(commit, name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return 0, false, false
	}
	if !h.verify {
		return info.Size(), true, false
	}
	state := fileState{h.cache.HashOf(commit, name), info.Size(), info.ModTime().UnixNano()}
	sound, checked := h.verified.Load(state)
	if !checked {
		sound = state.hash == "" || remoteFile{hash: state.hash, size: state.size}.matches(path)
		h.verified.Store(state, sound)
	}
	return state.size, sound == true, sound == false
}

// matches reports whether the file at path has the size and hash that the Hub gave.
func (f remoteFile) matches(path string) bool {
	content, size, err := openRegular(path)
	if err != nil {
		return false
	}
	defer content.Close()
	if size != f.size {
		return false
	}
	digest := sha256.New()
	if len(f.hash) == 2*sha1.Size {
		digest = sha1.New()
		fmt.Fprintf(digest, "blob %d\x00", size)
	}
	_, err = io.Copy(digest, content)
	return err == nil && hex.EncodeToString(digest.Sum(nil)) == f.hash
}
