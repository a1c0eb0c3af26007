package weights

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gofrs/flock"

	"gavel/internal/machine"
	"gavel/internal/progress"
)

// quietBelow is the size under which a download is too quick to need a progress bar.
const quietBelow = 1 << 20

// download brings a file into the cache. A blob gets its name only after its hash is checked.
func (h *hub) download(ctx context.Context, name string, file remoteFile) error {
	lock, err := h.lockBlob(ctx, name, file.hash)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, done, _ := h.inSnapshot(file.commit, name); done {
		return nil // whoever held the lock fetched it
	}
	if !file.matches(h.cache.Blob(file.hash)) {
		if err := h.downloadBlob(ctx, name, file); err != nil {
			return err
		}
	}
	return cacheError(h.cache.link(file.commit, name, file.hash))
}

func (h *hub) lockBlob(ctx context.Context, name, hash string) (*flock.Flock, error) {
	lock, err := h.cache.Lock(hash)
	if err == nil {
		err = os.MkdirAll(h.cache.Blob(""), 0o777)
	}
	if err != nil {
		return nil, cacheError(err)
	}
	locked, err := lock.TryLock()
	if err == nil && !locked {
		if h.options.Progress != nil {
			fmt.Fprintf(h.options.Progress, "%s: waiting for another download of it to end\n", name)
		}
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), cacheError(err))
	}
	return lock, nil
}

func (h *hub) downloadBlob(ctx context.Context, name string, file remoteFile) error {
	blob := h.cache.Blob(file.hash)
	partial := blob + ".incomplete"
	for {
		kept, _ := fileSize(partial)
		if kept > file.size {
			kept = 0
		}
		// Some network file systems report no free space at all: there the write itself will tell.
		if free, err := h.freeDisk(h.cache.Root); err == nil && free < file.size-kept {
			return fmt.Errorf("it needs %s of disk and %s has %s free: make room, or set HF_HUB_CACHE to a larger disk",
				machine.Size(file.size-kept), h.cache.Root, machine.Size(free))
		}
		if err := h.fill(ctx, partial, name, file, kept); err != nil {
			return err
		}
		if file.matches(partial) {
			return cacheError(os.Rename(partial, blob))
		}
		if err := os.Remove(partial); err != nil {
			return cacheError(err)
		}
		// Bytes kept from an earlier run may have been the bad ones; if none were, the Hub's are.
		if kept == 0 {
			return fmt.Errorf("what arrived does not have the hash %s and was discarded: try again, and check any proxy", file.hash)
		}
	}
}

// fill completes the file at path, whose first kept bytes are in place.
func (h *hub) fill(ctx context.Context, path, name string, file remoteFile, kept int64) error {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return cacheError(err)
	}
	defer out.Close()
	if err := out.Truncate(kept); err != nil {
		return cacheError(err)
	}
	display := h.options.Progress
	if file.size-kept < quietBelow {
		display = nil
	}
	bar := progress.Bytes(display, name, file.size-kept)
	defer bar.Done()

	t := &transfer{client: h.client, name: name, file: file, out: io.MultiWriter(out, bar), position: kept}
	err = h.client.retry(ctx, func() (bool, error) {
		before := t.position
		err := t.resume(ctx)
		return t.position > before, err
	})
	if err == nil {
		t.writeErr = out.Sync()
	}
	if t.writeErr != nil {
		os.Remove(path) // do not leave the disk full
		return cacheError(t.writeErr)
	}
	return err
}
