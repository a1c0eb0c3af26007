package prepared

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"gavel/internal/osfile"
	"gavel/weights/hubcache"
)

// smallFile is the size under which hashing a file is too quick to be worth a record.
const smallFile = 8 << 20

// Content identifies a checkpoint by the bytes of its files.
type Content struct {
	files []hashedFile
}

// hashedFile is also the record that spares the next start from reading the file.
type hashedFile struct {
	Path, SHA256 string
	Stamp        osfile.Stamp
}

// Identify hashes a checkpoint's files. It keeps the hashes of the large ones under
// root, unless that is empty, and reads such a file again only once it has changed.
func Identify(ctx context.Context, root string, paths []string) (*Content, error) {
	c := &Content{files: make([]hashedFile, len(paths))}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range paths {
		group.Go(func() (err error) {
			c.files[i], err = identifyFile(ctx, root, path)
			return err
		})
	}
	return c, group.Wait()
}

// Fingerprint is the SHA-256 of the files' own, a line for each. Calibrations store it.
func (c *Content) Fingerprint() string {
	digest := sha256.New()
	for _, file := range c.files {
		fmt.Fprintln(digest, file.SHA256)
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// Check fails if a file no longer holds what Identify found, so that a model
// loaded in between may be made of two.
func (c *Content) Check(ctx context.Context) error {
	for i, file := range c.files {
		now, err := stampOf(file.Path)
		if err != nil {
			return err
		}
		if now == file.Stamp {
			continue
		}
		// A chmod or a new link changes the stamp too.
		hash, err := hashFile(ctx, file.Path)
		if err != nil {
			return err
		}
		if hash != file.SHA256 {
			return fmt.Errorf("%s changed while the model was loading; try again once it is written", file.Path)
		}
		c.files[i].Stamp = now
	}
	return nil
}

func identifyFile(ctx context.Context, root, path string) (file hashedFile, err error) {
	file.Path, err = filepath.Abs(path)
	if err != nil {
		return file, err
	}
	file.Stamp, err = stampOf(path)
	if err != nil {
		return file, err
	}
	if file.Stamp.Size < smallFile {
		file.SHA256, err = hashFile(ctx, path)
		return file, err
	}

	// A record that cannot be stored only costs time, and the cache itself warns of its folder.
	records := &Cache{dir: filepath.Join(root, "hashes"), warn: func(error) {}}
	var earlier hashedFile
	known := root != "" && records.Recall(file.Path, &earlier)
	if known && earlier.Stamp == file.Stamp {
		return earlier, nil
	}
	settled := isSettled(file.Stamp)
	// The Hub names a blob by its hash, which is taken on trust until the blob is seen to change.
	file.SHA256 = hubcache.LinkedHash(path)
	if known || len(file.SHA256) != 2*sha256.Size {
		file.SHA256, err = hashFile(ctx, path)
	}
	if err == nil && settled && root != "" {
		records.Remember(file.Path, file)
	}
	return file, err
}

func stampOf(path string) (osfile.Stamp, error) {
	file, err := osfile.OpenSteady(path)
	if err != nil {
		return osfile.Stamp{}, err
	}
	defer file.Close()
	return osfile.StampOf(file)
}

// isSettled reports whether another write would get another change time. A file
// system's clock ticks every few milliseconds, or on some every two seconds.
func isSettled(s osfile.Stamp) bool {
	changed := time.Unix(0, s.Changed)
	tick := 20 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return time.Since(changed).Abs() > tick
}

func hashFile(ctx context.Context, path string) (string, error) {
	file, err := osfile.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// Closing the file ends the copy, which may otherwise take a minute.
	stop := context.AfterFunc(ctx, func() { file.Close() })
	defer stop()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}
