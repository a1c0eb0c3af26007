//go:build unix

package weights

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"gavel/internal/download"
	"gavel/internal/testutil"
)

func TestFailedWriteLeavesNothing(t *testing.T) {
	f := newFakeHub(t)
	// A limit on file size fails a write part way, as a full disk does. It binds the whole
	// process, so it is lifted before anything else is written.
	var limit syscall.Rlimit
	testutil.Check(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	source := openMain(t)
	testutil.Check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	_, err := source.Fetch(t.Context(), "large")
	testutil.Check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	wantError(t, err, "file too large", "HF_HUB_CACHE")
	if blobs, _ := os.ReadDir(filepath.Dir(f.largeBlob())); len(blobs) > 0 {
		t.Errorf("left %v", blobs)
	}
	f.wantNothingTrusted(t, "large")
	wantError(t, download.DiskError(&fs.PathError{Op: "write", Path: "blob", Err: syscall.ENOSPC}, cacheVariable), "the disk is full", "make room")
}
