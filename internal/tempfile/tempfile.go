// Package tempfile makes temporary files of which not even a kill leaves anything.
package tempfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"

	"gavel/internal/osfile"
)

// Variable names the system's temporary folder.
func Variable() string {
	if runtime.GOOS == "windows" {
		return "TMP"
	}
	return "TMPDIR"
}

// Unlinked returns an empty file that has no name. An empty dir means the system's temporary folder.
func Unlinked(dir string) (*os.File, error) {
	name := filepath.Join(cmp.Or(dir, os.TempDir()), ".gavel-"+rand.Text())
	file, err := osfile.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, osfile.Private)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
