package calibrate

import (
	"cmp"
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

// checkpoint tells weights apart by their content, since a folder can be moved, or trained again in place.
type checkpoint struct {
	Source   string `json:"source"`
	Revision string `json:"revision,omitempty"`
	// Fingerprint, from version 3, is [model.Info.Fingerprint]. With none, a checkpoint
	// on the Hub is known by its Source and Revision, and a folder by SHA256.
	Fingerprint string `json:"fingerprint,omitempty"`
	SHA256      string `json:"sha256,omitempty"`
}

func identify(info model.Info) (checkpoint, error) {
	c := checkpoint{Revision: info.Revision, Fingerprint: info.Fingerprint}
	if info.Revision != "" {
		c.Source, _, _ = strings.Cut(info.Source, "@") // the revision as it was typed
		return c, nil
	}
	absolute, err := filepath.Abs(info.Source)
	c.Source = filepath.Base(absolute)
	if err == nil && c.Fingerprint == "" {
		c.SHA256, err = digestFolder(info.Source)
	}
	if err != nil {
		return c, fmt.Errorf("cannot tell which checkpoint %s is: %w", info.Name, err)
	}
	return c, nil
}

// check returns an [ErrOtherCheckpoint] unless the model is this checkpoint.
func (c checkpoint) check(info model.Info) error {
	if c.Fingerprint == "" {
		info.Fingerprint = ""
	}
	loaded, err := identify(info)
	if err != nil {
		return err
	}
	if c == loaded || c.digest() != "" && c.digest() == loaded.digest() {
		return nil
	}
	return fmt.Errorf("%w: it was fitted on %s, and %s is %s", ErrOtherCheckpoint, c, info.Name, loaded)
}

func (c checkpoint) digest() string { return cmp.Or(c.Fingerprint, c.SHA256) }

func (c checkpoint) String() string {
	if c.digest() != "" {
		return fmt.Sprintf("%q (sha256 %.12q)", c.Source, c.digest())
	}
	return fmt.Sprintf("%q (revision %.12q)", c.Source, c.Revision)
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
		if filepath.Ext(entry.Name()) == ".safetensors" && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	for _, f := range family.All() {
		for _, name := range slices.Concat(f.Markers, f.Weights) {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				names = append(names, name)
			}
		}
	}
	if names == nil {
		return "", fmt.Errorf("%s holds no weights", dir)
	}
	slices.Sort(names)
	listing := sha256.New()
	for _, name := range names {
		digest, err := digestFile(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(listing, "%x  %s\n", digest, name)
	}
	return fmt.Sprintf("%x", listing.Sum(nil)), nil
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
