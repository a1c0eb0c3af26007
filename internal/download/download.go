// Package download brings a file with a known hash from a web address to the disk. It resumes,
// tries again, leaves a silent server, and gives the file its name only once its hash is checked.
package download

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gavel/internal/machine"
	"gavel/internal/osfile"
	"gavel/internal/progress"
)

// quietBelow is the size under which a download is too quick to need a progress bar.
const quietBelow = 1 << 20

// File is one file to download.
type File struct {
	URL, Path string
	Hash      string    // SHA-256, or git's SHA-1 of a blob, in hexadecimal
	Size      int64     // negative if unknown
	Label     string    // names it in Progress
	Progress  io.Writer // may be nil
	MovedBy   string    // the setting that moves Path, which errors of the disk advise
}

// Get makes sure that the file is at its Path, taking turns with other processes by Path + ".lock".
func Get(ctx context.Context, f File) error {
	lock := flock.New(f.Path + ".lock")
	if err := Lock(ctx, lock, f.Label, f.Progress, f.MovedBy); err != nil {
		return err
	}
	defer lock.Close()
	return Client{Log: f.Progress}.Fetch(ctx, f)
}

// Lock takes a lock, and tells log, which may be nil, if it has to wait.
func Lock(ctx context.Context, lock *flock.Flock, label string, log io.Writer, movedBy string) error {
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o777); err != nil {
		return DiskError(err, movedBy)
	}
	locked, err := lock.TryLock()
	if err == nil && !locked && log != nil {
		fmt.Fprintf(log, "%s: waiting for another download of it to end\n", label)
	}
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return cmp.Or(ctx.Err(), DiskError(err, movedBy))
	}
	return nil
}

// Fetch is Get for a caller that holds a lock of its own.
func (c Client) Fetch(ctx context.Context, f File) error {
	if Matches(f.Path, f.Hash) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o777); err != nil {
		return DiskError(err, f.MovedBy)
	}
	own := filepath.Clean(f.Path) + running + rand.Text() + unfinished
	inherit(f.Path, own)
	// Where locks do not hold, another download may have ended first and removed this one's file.
	if err := c.finish(ctx, f, own); err != nil && !Matches(f.Path, f.Hash) {
		_ = osfile.Rename(own, f.Path+unfinished)
		return err
	}
	os.Remove(f.Path + unfinished)
	for name := range partials(f.Path) {
		os.Remove(name)
	}
	return nil
}

// finish completes and checks a partial file, and gives it its name.
func (c Client) finish(ctx context.Context, f File, partial string) error {
	for {
		kept, err := c.fill(ctx, f, partial)
		if err != nil {
			return err
		}
		if Matches(partial, f.Hash) {
			return DiskError(osfile.Rename(partial, f.Path), f.MovedBy)
		}
		// Bytes kept from an earlier run may have been the bad ones; if none were, the server's are.
		if err := os.Remove(partial); err != nil || kept == 0 {
			return fmt.Errorf("what arrived does not have the hash %s and was discarded: "+
				"try again, and check any proxy", f.Hash)
		}
	}
}

// fill completes the file at path, and returns how many of its bytes were there before.
func (c Client) fill(ctx context.Context, f File, path string) (kept int64, err error) {
	// Each attempt starts from the first address, because the signed ones behind it expire.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.URL, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Accept-Encoding", "identity") // sizes and ranges must be the file's own
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return 0, DiskError(err, f.MovedBy)
	}
	defer out.Close()
	kept, err = out.Seek(0, io.SeekEnd)
	if err != nil || f.Size >= 0 && kept >= f.Size {
		return kept, DiskError(err, f.MovedBy)
	}
	if err := CheckDisk(path, f.Size-kept, f.MovedBy); err != nil {
		return kept, err
	}
	var bar *progress.Bar
	position := kept
	err = c.doFrom(request, &position, func(response *http.Response) error {
		rest, err := c.skipTo(position, response)
		pastTheEnd := response.StatusCode == http.StatusRequestedRangeNotSatisfiable && position > 0
		if pastTheEnd || f.Size < 0 && errors.Is(err, io.EOF) {
			return nil // the server has no more, and the hash will tell whether that is right
		}
		if err != nil {
			return err
		}
		var body io.Reader = response.Body
		if f.Size >= 0 {
			rest = f.Size - position
			body = io.LimitReader(body, rest)
		} else if err := CheckDisk(path, rest, f.MovedBy); err != nil {
			return err
		}
		if 0 <= rest && rest < quietBelow {
			f.Progress = nil
		}
		if bar == nil {
			bar = progress.Bytes(f.Progress, f.Label, rest)
		}
		n, err := io.Copy(io.MultiWriter(out, bar), body)
		position += n
		if err == nil && position < f.Size {
			return io.EOF
		}
		return cmp.Or(err, out.Sync())
	})
	if bar != nil {
		bar.Done()
	}
	if _, unwritten := errors.AsType[*os.PathError](err); unwritten {
		out.Close()
		os.Remove(path) // do not leave the disk full
		err = DiskError(err, f.MovedBy)
	}
	return kept, err
}

// skipTo brings a body to a position in its file, and returns the bytes left, negative if unknown.
func (c Client) skipTo(position int64, response *http.Response) (rest int64, err error) {
	switch status := response.StatusCode; {
	case status == http.StatusOK: // the server may have ignored the range
		_, err = io.CopyN(io.Discard, response.Body, position)
		return response.ContentLength - position, err
	case status != http.StatusPartialContent && c.Explain != nil:
		return 0, c.Explain(response)
	case status != http.StatusPartialContent:
		return 0, StatusError(response)
	case !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", position)):
		return 0, errors.New("the server sent the wrong part of the file: check any mirror or proxy")
	}
	return response.ContentLength, nil
}

// Matches reports whether path is a regular file with a hash, given as in File.
func Matches(path, hash string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	content, err := os.Open(path)
	if err != nil {
		return false
	}
	defer content.Close()
	digest := sha256.New()
	if len(hash) == 2*sha1.Size {
		digest = sha1.New()
		fmt.Fprintf(digest, "blob %d\x00", info.Size())
	}
	_, err = io.Copy(digest, content)
	return err == nil && fmt.Sprintf("%x", digest.Sum(nil)) == hash
}

// CheckDisk fails if path's disk lacks room. Where a file system reports no free space at all, the write will tell.
func CheckDisk(path string, needed int64, movedBy string) error {
	free, err := machine.FreeDisk(path)
	if err == nil && free < needed {
		return fmt.Errorf("it needs %s of disk and %s has %s free: make room, or set %s to a larger disk",
			machine.Size(needed), filepath.Dir(path), machine.Size(free), movedBy)
	}
	return nil
}

// DiskError adds the next step to a failed write. It does not wrap the cause, which a caller
// could mistake for fs.ErrNotExist of the file that it asked for.
func DiskError(err error, movedBy string) error {
	switch {
	case err == nil:
		return nil
	case osfile.IsDiskFull(err):
		return fmt.Errorf("the disk is full (%s): make room, or set %s to a larger disk", err.Error(), movedBy)
	}
	return fmt.Errorf("cannot write (%s): set %s to a folder that you can write to", err.Error(), movedBy)
}
