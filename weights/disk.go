package weights

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"gavel/internal/osfile"
)

// openRegular opens a file and returns its size. It refuses folders, and pipes, which would block.
func openRegular(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := osfile.OpenSteady(path)
	return file, info.Size(), err
}

// readSmall reads a whole file of at most limit bytes.
func readSmall(path string, limit int64) ([]byte, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > limit {
		return nil, fmt.Errorf("%s has %d bytes, over the limit of %d: check that it is the right file",
			path, size, limit)
	}
	data := make([]byte, size)
	_, err = io.ReadFull(file, data)
	return data, err
}

const (
	byteOrderMark = "\ufeff"
	maxJSONBytes  = 100_000_000
)

func readJSON(path string, into any) error {
	data, err := readSmall(path, maxJSONBytes)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte(byteOrderMark)), into); err != nil {
		return unreadable(path, "JSON", data, err)
	}
	return nil
}

// unreadable explains why a file is not in its format, naming what failed downloads usually leave.
func unreadable(path, format string, content []byte, cause error) error {
	start := bytes.TrimPrefix(content[:min(len(content), 256)], []byte(byteOrderMark))
	start = bytes.ToLower(bytes.TrimSpace(start))
	switch {
	case len(content) == 0:
		return fmt.Errorf("%s is empty: delete it and download it again", path)
	case bytes.HasPrefix(start, []byte("version https://git-lfs")):
		return fmt.Errorf("%s is a Git LFS pointer, not the file itself: run `git lfs pull` in its folder", path)
	case bytes.HasPrefix(start, []byte("<!doctype html")), bytes.HasPrefix(start, []byte("<html")):
		return fmt.Errorf("%s is a web page, not %s: download it again from its /resolve/ address", path, format)
	case format == "JSON" && (content[0] == 0xff || content[0] == 0xfe):
		return fmt.Errorf("%s is in UTF-16: save it as UTF-8", path)
	}
	return fmt.Errorf("%s is not valid %s (%w): replace it with a good copy", path, format, cause)
}

// fileSize follows links, and reports whether path is a regular file.
func fileSize(path string) (int64, bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return 0, false
	}
	return info.Size(), true
}
