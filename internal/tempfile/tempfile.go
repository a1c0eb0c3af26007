// Package tempfile makes temporary files of which not even a kill leaves anything.
package tempfile

import (
	"errors"
	"os"
)

// Unlinked returns an empty file that has no name. An empty dir means the system's temporary folder.
func Unlinked(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, ".gavel-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
