// Package replace writes a user's file so that it appears whole or not at all. The new file keeps
// the old one's owner, mode and access list, and never takes the place of one that was saved meanwhile.
package replace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// File is a path, and what was there when the work on its next content began.
type File struct {
	// Path has no links, so that a link's target is replaced and the link stays.
	Path string
	// old is nil if there was no file.
	old fs.FileInfo
}

// Begin notes what is at path, which need not exist.
func Begin(path string) (*File, error) {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{Path: path}, nil
	}
	if err != nil {
		return nil, err
	}
	path, err = filepath.EvalSymlinks(path)
	return &File{Path: path, old: old}, err
}

// Write gives the file what write produces. A file that is new gets mode, less the umask.
func (f *File) Write(mode fs.FileMode, write func(io.Writer) error) error {
	if f.old != nil {
		mode = 0o600
	}
	name := filepath.Join(filepath.Dir(f.Path), f.draftPrefix()+rand.Text()[:6])
	draft, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(name)
	defer draft.Close()
	if err := write(draft); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	current, err := f.unchanged()
	if err != nil {
		return err
	}
	if current != nil {
		f.copyAccess(current, draft)
	}
	if err := draft.Close(); err != nil {
		return err
	}
	return os.Rename(name, f.Path)
}

// unchanged describes the file as it is now, unless someone has saved it since Begin.
func (f *File) unchanged() (fs.FileInfo, error) {
	now, err := os.Stat(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if f.old == nil || !os.SameFile(now, f.old) || now.Size() != f.old.Size() || !now.ModTime().Equal(f.old.ModTime()) {
		return nil, fmt.Errorf("%s was changed by another program meanwhile, so it is left as it is", f.Path)
	}
	return now, nil
}

// copyAccess does what it may: only root can give a file away, and some file systems have no modes.
func (f *File) copyAccess(old fs.FileInfo, draft *os.File) {
	owner := old.Sys().(*syscall.Stat_t)
	mode := old.Mode().Perm()
	_ = draft.Chown(int(owner.Uid), -1)
	if draft.Chown(-1, int(owner.Gid)) != nil {
		// What the old group could do must not pass to another.
		mode = mode&^0o070 | mode&0o007<<3
	}
	// Extended attributes hold the access list.
	names := make([]byte, 64<<10)
	value := make([]byte, 64<<10)
	length, _ := unix.Listxattr(f.Path, names)
	for name := range strings.SplitSeq(string(names[:max(length, 0)]), "\x00") {
		if size, err := unix.Getxattr(f.Path, name, value); err == nil {
			_ = unix.Fsetxattr(int(draft.Fd()), name, value[:size], 0)
		}
	}
	_ = draft.Chmod(mode)
}

func (f *File) draftPrefix() string { return "." + filepath.Base(f.Path) + ".gavel-draft" }

// RemoveDrafts deletes what killed processes left of this file. No other may be writing it.
func (f *File) RemoveDrafts() {
	dir := filepath.Dir(f.Path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), f.draftPrefix()) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
