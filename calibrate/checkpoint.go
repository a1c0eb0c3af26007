package calibrate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gavel/model"
	_ "gavel/model/catalog" // A digest must not depend on which families a program imports.
	"gavel/model/family"
)

// ErrOtherCheckpoint marks a file that was fitted for other weights than a model's.
var ErrOtherCheckpoint = errors.New("the calibration is for another checkpoint")

// checkpoint tells weights apart: on the Hub by source and commit, and in a
// folder by content, since a folder can be moved, or trained again in place.
type checkpoint struct {
	Source   string `json:"source"`
	Revision string `json:"revision,omitempty"`
	SHA256   string `json:"sha256,omitempty"`
}

func identify(info model.Info) (checkpoint, error) {
	if info.Revision != "" {
		source, _, _ := strings.Cut(info.Source, "@") // the revision as it was typed
		return checkpoint{Source: source, Revision: info.Revision}, nil
	}
	digest, err := digestFolder(info.Source)
	if err != nil {
		return checkpoint{}, fmt.Errorf("cannot tell which checkpoint %s is: %w", info.Name, err)
	}
	absolute, err := filepath.Abs(info.Source)
	return checkpoint{Source: filepath.Base(absolute), SHA256: digest}, err
}

// digestFolder hashes the weights, and the files that hold a checkpoint's own
// temperatures. It is the SHA-256 of what `sha256sum` prints for them.
func digestFolder(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".safetensors" && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	for _, f := range family.All() {
		names = append(names, slices.DeleteFunc(slices.Concat(f.Markers, f.Weights), func(name string) bool {
			_, err := os.Lstat(filepath.Join(dir, name))
			return err != nil
		})...)
	}
	slices.Sort(names)
	var listing []byte
	for _, name := range names {
		digest, err := digestFile(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		listing = fmt.Appendf(listing, "%x  %s\n", digest, name)
	}
	if listing == nil {
		return "", fmt.Errorf("%s holds no weights", dir)
	}
	return fmt.Sprintf("%x", sha256.Sum256(listing)), nil
}

func digestFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return digest.Sum(nil), err
}

func (c checkpoint) same(other checkpoint) bool {
	return c == other || c.SHA256 != "" && c.SHA256 == other.SHA256
}

func (c checkpoint) String() string {
	if c.SHA256 != "" {
		return fmt.Sprintf("%q (sha256 %.12q)", c.Source, c.SHA256)
	}
	return fmt.Sprintf("%q (revision %.12q)", c.Source, c.Revision)
}
