package osfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

// Rename is [os.Rename], also of and over files that this package has opened or mapped.
// It waits a second or so for other programs, since a virus scanner opens each new file.
func Rename(from, to string) error {
	for wait := 10 * time.Millisecond; ; wait *= 2 {
		err := rename(from, to)
		if !errors.Is(err, windows.ERROR_ACCESS_DENIED) && !errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
			return err
		}
		if wait > time.Second {
			return fmt.Errorf("%w (if another program has %s open, close it)", err, filepath.Base(to))
		}
		time.Sleep(wait)
	}
}

func rename(from, to string) error {
	// MoveFileEx is denied a target that is open, and a folder with an open file inside.
	err := os.Rename(from, to)
	switch {
	case !errors.Is(err, windows.ERROR_ACCESS_DENIED), isFolder(to):
		return err
	case isFolder(from):
		return moveEntries(from, to)
	case replaceAtOnce(from, to) == nil, replaceInTwoSteps(from, to) == nil:
		return nil
	}
	return err
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func moveEntries(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o777); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return os.Remove(from)
}

// replaceAtOnce goes through [os.Root], which asks for POSIX semantics. NTFS has them, and FAT does not.
func replaceAtOnce(from, to string) error {
	root, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer root.Close()
	from, err = filepath.Rel(root.Name(), from)
	if err != nil {
		return err
	}
	return root.Rename(from, filepath.Base(to))
}

// replaceInTwoSteps moves the target aside, which even a mapped file allows.
func replaceInTwoSteps(from, to string) error {
	aside := asideOf(to)
	if err := os.Rename(to, aside); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return errors.Join(err, os.Rename(aside, to))
	}
	discard(aside)
	return nil
}

// RemoveAll is [os.RemoveAll], also of mapped files. Those wait beside the folder until they are closed.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		aside := asideOf(dir)
		if err == nil && !entry.IsDir() && os.Rename(path, aside) == nil {
			discard(aside)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

func asideOf(path string) string {
	return filepath.Join(filepath.Dir(path), ".gavel-old"+rand.Text()[:6])
}

// discard deletes a file now or, if it is mapped, with its last handle.
func discard(path string) {
	if os.Remove(path) == nil {
		return
	}
	file, err := open(path, windows.DELETE, shareWithAll, windows.OPEN_EXISTING, windows.FILE_FLAG_DELETE_ON_CLOSE, nil)
	if err == nil {
		file.Close()
	}
}
