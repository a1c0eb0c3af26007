package testutil

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// HasLinks reports whether this user can make symbolic links, which most cannot on Windows.
func HasLinks(t *testing.T) bool {
	if runtime.GOOS != "windows" {
		return true
	}
	link := filepath.Join(t.TempDir(), "link")
	_ = os.Symlink("target", link) // Wine says that it made one.
	_, err := os.Lstat(link)
	return err == nil
}

// Symlink makes a symbolic link, or else skips the test.
func Symlink(t *testing.T, target, link string) {
	t.Helper()
	if !HasLinks(t) {
		t.Skip("this user cannot make symbolic links")
	}
	Check(os.Symlink(target, link))
}
