package osfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// OrCloseIt ends the advice on a file that cannot be deleted.
const OrCloseIt = ", and end any program that has it open"

// Package os leaves out FILE_SHARE_DELETE, without which an open file can be neither renamed nor deleted.
const (
	shareWithReaders = windows.FILE_SHARE_READ | windows.FILE_SHARE_DELETE
	shareWithAll     = shareWithReaders | windows.FILE_SHARE_WRITE
)

// OpenFile is [os.OpenFile] without O_TRUNC. A new file whose mode gives others nothing is private.
func OpenFile(path string, flag int, mode fs.FileMode) (*os.File, error) {
	var access uint32 = windows.FILE_GENERIC_READ
	if flag&(os.O_WRONLY|os.O_RDWR) != 0 {
		access |= windows.FILE_GENERIC_WRITE
	}
	if flag&os.O_APPEND != 0 {
		access &^= windows.FILE_WRITE_DATA // FILE_APPEND_DATA stays.
	}
	if flag&os.O_CREATE == 0 {
		return open(path, access, shareWithAll, windows.OPEN_EXISTING, 0, nil)
	}
	var creation uint32 = windows.OPEN_ALWAYS
	if flag&os.O_EXCL != 0 {
		creation = windows.CREATE_NEW
	}
	if mode&0o077 != 0 {
		return open(path, access, shareWithAll, creation, 0, nil)
	}
	private, err := privateAccess()
	if err != nil {
		return nil, err
	}
	return open(path, access, shareWithAll, creation, 0, private)
}

// OpenSteady opens a file that no one is writing, and keeps writers out. Its [Stamp]
// could not tell of one, since a file's times are final only once its writer has closed it.
func OpenSteady(path string) (*os.File, error) {
	return open(path, windows.FILE_GENERIC_READ, shareWithReaders, windows.OPEN_EXISTING, 0, nil)
}

// open needs no prefix for a long path, since Go's runtime lifts that limit for the whole process.
func open(path string, access, share, creation, flags uint32, who *windows.SECURITY_DESCRIPTOR) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	security := windows.SecurityAttributes{SecurityDescriptor: who}
	security.Length = uint32(unsafe.Sizeof(security))
	handle, err := windows.CreateFile(name, access, share, &security, creation, flags, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// TryLock takes the file's lock, unless another has it. Closing the file gives it up.
func TryLock(file *os.File) (locked bool, err error) {
	// No one else can read a locked byte, so it is one that no file reaches.
	farOut := windows.Overlapped{OffsetHigh: 1 << 30}
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err = windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &farOut)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

// StampOf describes a file from [OpenSteady].
func StampOf(file *os.File) (Stamp, error) {
	handle := windows.Handle(file.Fd())
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return Stamp{}, err
	}
	var basic struct { // FILE_BASIC_INFO
		_                         [0]int64
		_, _, written, changed, _ windows.Filetime
	}
	err := windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo,
		(*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	changed := cmp.Or(basic.changed, basic.written) // FAT keeps no change time.
	return Stamp{
		Inode:    uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
		Size:     int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Modified: basic.written.Nanoseconds(),
		Changed:  changed.Nanoseconds(),
	}, err
}

// Map maps the start of a file read-only, shared with every process that does.
func Map(file *os.File, size int) ([]byte, error) {
	section, err := windows.CreateFileMapping(windows.Handle(file.Fd()), nil, windows.PAGE_READONLY, 0, 0, nil)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(section) //nolint:errcheck // The view keeps the section.
	address, err := windows.MapViewOfFile(section, windows.FILE_MAP_READ, 0, 0, uintptr(size))
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), size), nil
}

// Unmap takes what [Map] returned.
func Unmap(data []byte) error { return windows.UnmapViewOfFile(addressOf(data)) }

// Evict advises that a part of a mapping need not stay in memory. Unlocking
// pages that are not locked fails, and takes them out of the working set.
func Evict(pages []byte) { _ = windows.VirtualUnlock(addressOf(pages), uintptr(len(pages))) }

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

// IsDiskFull reports whether a write failed for lack of room.
func IsDiskFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) ||
		errors.Is(err, windows.ERROR_DISK_QUOTA_EXCEEDED)
}
