package osfile

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// privateAccess inherits nothing from the folder. It admits this user, and
// the system and the administrators, who are what root is on Unix.
func privateAccess() (*windows.SECURITY_DESCRIPTOR, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return windows.SecurityDescriptorFromString("D:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FA;;;" + user.User.Sid.String() + ")")
}

func accessOf(path string) (*windows.SECURITY_DESCRIPTOR, error) {
	return windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
}

func inherits(access *windows.SECURITY_DESCRIPTOR) bool {
	control, _, err := access.Control()
	return err == nil && control&windows.SE_DACL_PROTECTED == 0
}

func setAccess(file *os.File, access *windows.SECURITY_DESCRIPTOR) error {
	list, _, err := access.DACL()
	if err != nil {
		return err
	}
	var inheritance windows.SECURITY_INFORMATION = windows.PROTECTED_DACL_SECURITY_INFORMATION
	if inherits(access) {
		inheritance = windows.UNPROTECTED_DACL_SECURITY_INFORMATION
	}
	return windows.SetNamedSecurityInfo(file.Name(), windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION|inheritance, nil, nil, list, nil)
}

// Permissions are [Private] for a file that does not admit those whom its folder does.
func Permissions(path string, info fs.FileInfo) fs.FileMode {
	access, err := accessOf(path)
	if err == nil && !inherits(access) {
		return Private
	}
	return info.Mode().Perm()
}

// MakePrivate takes a file away from all but this user.
func MakePrivate(file *os.File, _ fs.FileInfo) error {
	private, err := privateAccess()
	if err != nil {
		return err
	}
	if err := setAccess(file, private); err != nil {
		return &fs.PathError{Op: "restrict", Path: file.Name(), Err: err}
	}
	return nil
}

// CopyAccess gives a file the access list of the one at path, if the file system has them.
func CopyAccess(to *os.File, path string, _ fs.FileInfo) {
	access, err := accessOf(path)
	if err == nil {
		_ = setAccess(to, access)
	}
}
