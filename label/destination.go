package label

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/term"

	"gavel/dataset"
)

// destination is a file that appears whole or not at all, or else a stream.
type destination struct {
	// path is empty for stdout.
	path     string
	stdout   io.Writer
	isStream bool
	force    bool
	mode     fs.FileMode
}

func newDestination(c Config) (*destination, error) {
	d := &destination{path: c.Out, force: c.Force, mode: 0o666}
	if c.Out == "-" {
		return &destination{stdout: c.Stdout, isStream: true}, nil
	}
	// The copy of a private file is private too.
	if in, err := os.Stat(c.In); err == nil && in.Mode().IsRegular() {
		d.mode = in.Mode().Perm()&0o666 | 0o600
	}
	switch info, err := os.Stat(c.Out); {
	case errors.Is(err, fs.ErrNotExist):
		return d, nil
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name a file with --out", c.Out)
	case !info.Mode().IsRegular():
		d.isStream = true
		return d, nil
	default:
		d.mode = info.Mode().Perm()
	}
	var err error
	if d.path, err = filepath.EvalSymlinks(c.Out); err != nil {
		return nil, err
	}
	return d, d.checkFree()
}

func (d *destination) checkFree() error {
	if _, err := os.Lstat(d.path); err == nil && !d.force {
		return fmt.Errorf("%s exists; choose another --out, or add --force to replace it", d.path)
	}
	return nil
}

func (d *destination) accept(format dataset.Format) error {
	if file, isFile := d.stdout.(*os.File); isFile && term.IsTerminal(int(file.Fd())) && (format == dataset.Parquet || format == dataset.XLSX) {
		return fmt.Errorf("a terminal cannot show %s; name a file with --out", format)
	}
	return nil
}

func (d *destination) journalPath() string {
	if d.isStream {
		return ""
	}
	return d.path + ".progress"
}

func (d *destination) write(write func(io.Writer) error) error {
	if d.path == "" {
		return write(d.stdout)
	}
	if d.isStream {
		stream, err := os.OpenFile(d.path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(stream), stream.Close())
	}
	// The journal's lock covers this name. It is always the same, so that a run clears what a killed one left.
	name := filepath.Join(filepath.Dir(d.path), "."+filepath.Base(d.path)+".gavel-draft")
	_ = os.Remove(name)
	draft, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, d.mode)
	if err != nil {
		return err
	}
	defer os.Remove(name)
	if err := errors.Join(write(draft), draft.Sync(), draft.Close(), d.checkFree()); err != nil {
		return err
	}
	return os.Rename(name, d.path)
}
