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

	"gavel/internal/osfile"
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
	os.SameFile(old, old) // On Windows, a file's identity is looked up only when it is first compared.
	path, err = filepath.EvalSymlinks(path)
	return &File{Path: path, old: old}, err
}

// Write gives the file what write produces. A file that is new gets mode, less the umask.
func (f *File) Write(mode fs.FileMode, write func(io.Writer) error) error {
	if f.old != nil {
		mode = osfile.Private
	}
	return writeDraft(f.Path, mode, write, func(draft *os.File) error {
		current, err := f.unchanged()
		if current != nil {
			osfile.CopyAccess(draft, f.Path, current)
		}
		return err
	})
}

// Write is for a file that is gavel's own. It takes the place of whatever is at path, even a link.
func Write(path string, mode fs.FileMode, write func(io.Writer) error) error {
	return writeDraft(path, mode, write, func(*os.File) error { return nil })
}

// WriteBytes is [Write] for a content that is at hand.
func WriteBytes(path string, mode fs.FileMode, content []byte) error {
	return Write(path, mode, func(file io.Writer) error {
		_, err := file.Write(content)
		return err
	})
}

// writeDraft writes beside path, and renames the draft if approve lets it.
func writeDraft(path string, mode fs.FileMode, write func(io.Writer) error, approve func(*os.File) error) error {
	name := filepath.Join(filepath.Dir(path), draftPrefix(path)+rand.Text()[:6])
	draft, err := osfile.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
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
	if err := approve(draft); err != nil {
		return err
	}
	if err := draft.Close(); err != nil {
		return err
	}
	return osfile.Rename(name, path)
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

func draftPrefix(path string) string { return "." + filepath.Base(path) + ".gavel-draft" }

// RemoveDrafts deletes what killed processes left of this file. No other may be writing it.
func (f *File) RemoveDrafts() {
	dir := filepath.Dir(f.Path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix(f.Path)) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
