package weights

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"gavel/internal/download"
)

var (
	// ErrRefused marks a request that the Hub answered with 401 or 403.
	ErrRefused = errors.New("the Hub refused access")
	// ErrOffline marks a file that is not cached while the Hub is switched off or out of reach.
	ErrOffline = download.ErrUnreachable
)

// Source is the files of a checkpoint: a folder or one revision of a Hub repository.
// File names are relative and use slashes. A Source is safe for concurrent use.
type Source interface {
	// Fetch returns the path of the file on this machine, downloading it if need be.
	// The error matches fs.ErrNotExist only if the source exists and has no such file.
	Fetch(ctx context.Context, name string) (path string, err error)
	// Stat returns the size of the file and whether it is on this machine, without downloading it.
	// The size is 0 if a server does not give it.
	Stat(ctx context.Context, name string) (size int64, local bool, err error)
	// String names the source for people.
	String() string
	// Revision returns the commit that the files come from, or "" for a folder and until it is known.
	Revision() string
}

// File is one file of a source.
type File struct {
	Source Source
	Name   string
}

// Files names several files of one source.
func Files(source Source, names ...string) []File {
	files := make([]File, len(names))
	for i, name := range names {
		files[i] = File{source, name}
	}
	return files
}

// Folder returns the files under dir as a Source.
func Folder(dir string) Source { return folder(dir) }

type folder string

func (f folder) String() string   { return string(f) }
func (f folder) Revision() string { return "" }

func (f folder) Fetch(ctx context.Context, name string) (string, error) {
	if _, _, err := f.Stat(ctx, name); err != nil {
		return "", err
	}
	return filepath.Join(string(f), name), nil
}

func (f folder) Stat(_ context.Context, name string) (int64, bool, error) {
	if err := checkFileName(name); err != nil {
		return 0, false, err
	}
	path := filepath.Join(string(f), name)
	info, err := os.Stat(path)
	switch {
	case err == nil && info.Mode().IsRegular():
		return info.Size(), true, nil
	case err == nil:
		return 0, false, fmt.Errorf("%s is not a regular file: check the checkpoint's layout", path)
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR):
		return 0, false, err
	}
	if info, err := os.Stat(filepath.Clean(string(f))); err != nil || !info.IsDir() {
		return 0, false, fmt.Errorf("%s is not a folder: give the folder that holds the checkpoint", f)
	}
	if _, err := os.Lstat(path); err == nil {
		return 0, false, fmt.Errorf("%s is a link to a missing file: copy the checkpoint again with `cp -rL`", path)
	}
	return 0, false, noSuchFile(f, name)
}

// kindError has a sentence of its own and still matches a sentinel.
type kindError struct {
	kind    error
	message string
}

func (e kindError) Error() string { return e.message }
func (e kindError) Unwrap() error { return e.kind }

func errorOf(kind error, format string, args ...any) error {
	return kindError{kind, fmt.Sprintf(format, args...)}
}

func noSuchFile(source Source, name string) error {
	return errorOf(fs.ErrNotExist, "%s has no file %s", source, name)
}

// isSafePath reports whether name stays inside the folder that it is joined to, and prints as itself.
func isSafePath(name string) bool {
	_, err := filepath.Localize(name) // Windows also refuses a drive, a stream and a device such as NUL.
	return err == nil && name != "." && !strings.ContainsFunc(name, func(r rune) bool {
		return r == '\\' || !unicode.IsPrint(r)
	})
}

func checkFileName(name string) error {
	if !isSafePath(name) {
		return fmt.Errorf("%q is not a safe file name: it must be a plain relative path", name)
	}
	return nil
}
