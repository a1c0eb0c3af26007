package label

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/term"

	"gavel/dataset"
	"gavel/internal/osfile"
	"gavel/internal/replace"
)

// destination is a file that appears whole or not at all, or else a stream.
type destination struct {
	file *replace.File
	// mode is for a file that is new.
	mode fs.FileMode
	// With no file, the stream is the pipe or device at streamPath, or else stdout.
	streamPath string
	stdout     io.Writer
}

func newDestination(c Config) (*destination, error) {
	if c.Out == "-" {
		return &destination{stdout: c.Stdout}, nil
	}
	switch info, err := os.Stat(c.Out); {
	case err != nil:
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name a file with --out", c.Out)
	case !info.Mode().IsRegular():
		return &destination{streamPath: c.Out}, nil
	}
	if _, err := os.Lstat(c.Out); err == nil && !c.Force {
		return nil, fmt.Errorf("%s exists; choose another --out, or add --force to replace it", c.Out)
	}
	file, err := replace.Begin(c.Out)
	if err != nil {
		return nil, err
	}
	d := &destination{file: file, mode: 0o666}
	// The copy of a private file is private too.
	if in, err := os.Stat(c.In); err == nil && in.Mode().IsRegular() {
		d.mode = osfile.Permissions(c.In, in)&0o666 | osfile.Private
	}
	return d, nil
}

func (d *destination) accept(format dataset.Format) error {
	file, isFile := d.stdout.(*os.File)
	isBinary := format == dataset.Parquet || format == dataset.XLSX
	if isBinary && isFile && term.IsTerminal(int(file.Fd())) {
		return fmt.Errorf("a terminal cannot show %s; name a file with --out", format)
	}
	return nil
}

func (d *destination) journalPath() string {
	if d.file == nil {
		return ""
	}
	return d.file.Path + ".progress"
}

func (d *destination) write(write func(io.Writer) error) error {
	if d.file != nil {
		d.file.RemoveDrafts() // The journal's lock keeps other runs away.
		return d.file.Write(d.mode, write)
	}
	if d.streamPath == "" {
		return write(d.stdout)
	}
	stream, err := os.OpenFile(d.streamPath, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(stream), stream.Close())
}
