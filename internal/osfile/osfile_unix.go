//go:build unix

package osfile

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// OrCloseIt ends the advice on a file that cannot be deleted.
const OrCloseIt = ""

// OpenFile is [os.OpenFile].
func OpenFile(path string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag, mode)
}

// OpenSteady opens a file that should not be written meanwhile. Here only its [Stamp] can tell.
func OpenSteady(path string) (*os.File, error) { return os.Open(path) }

// Rename is [os.Rename].
func Rename(from, to string) error { return os.Rename(from, to) }

// RemoveAll is [os.RemoveAll].
func RemoveAll(dir string) error { return os.RemoveAll(dir) }

// TryLock takes the file's lock, unless another has it. Closing the file gives it up.
func TryLock(file *os.File) (locked bool, err error) {
	err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, err
}

// StampOf describes a file from [OpenSteady].
func StampOf(file *os.File) (Stamp, error) {
	var status unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &status)
	return Stamp{status.Ino, status.Size, status.Mtim.Nano(), status.Ctim.Nano()}, err
}

// Map maps the start of a file read-only, shared with every process that does.
func Map(file *os.File, size int) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
}

// Unmap takes what [Map] returned.
func Unmap(data []byte) error { return unix.Munmap(data) }

// Evict advises that a part of a mapping, which starts on a page, need not stay in memory.
func Evict(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) }

// IsDiskFull reports whether a write failed for lack of room.
func IsDiskFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// Permissions are those of the file at path, which info describes.
func Permissions(_ string, info fs.FileInfo) fs.FileMode { return info.Mode().Perm() }

// MakePrivate takes a file, which info describes, away from all but its owner.
func MakePrivate(file *os.File, info fs.FileInfo) error {
	if info.Mode().Perm() == Private {
		return nil
	}
	return file.Chmod(Private)
}

// CopyAccess gives a file the owner, mode and access list of the one at path, which info describes.
// It does what it may: only root can give a file away, and some file systems have no modes.
func CopyAccess(to *os.File, path string, info fs.FileInfo) {
	owner := info.Sys().(*syscall.Stat_t)
	mode := info.Mode().Perm()
	_ = to.Chown(int(owner.Uid), -1)
	if to.Chown(-1, int(owner.Gid)) != nil {
		// What the old group could do must not pass to another.
		mode = mode&^0o070 | mode&0o007<<3
	}
	// Extended attributes hold the access list.
	names := make([]byte, 64<<10)
	value := make([]byte, 64<<10)
	length, _ := unix.Listxattr(path, names)
	for name := range strings.SplitSeq(string(names[:max(length, 0)]), "\x00") {
		if size, err := unix.Getxattr(path, name, value); err == nil {
			_ = unix.Fsetxattr(int(to.Fd()), name, value[:size], 0)
		}
	}
	_ = to.Chmod(mode)
}
