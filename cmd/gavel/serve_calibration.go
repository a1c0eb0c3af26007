package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"gavel/calibrate"
	"gavel/internal/plain"
	"gavel/model"
)

// calibrationFlag is the --calibration of the commands that load models.
type calibrationFlag struct {
	paths []string
	files []*calibrate.File
	// digests are of the files' bytes, so that no run is resumed under another fit.
	digests [][sha256.Size]byte
}

func (f *calibrationFlag) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.paths, "calibration", nil,
		"apply this `FILE` from gavel calibrate to the model that it was fitted on; repeat for other models")
}

// read comes before the models load, so that a wrong path costs no download.
func (f *calibrationFlag) read() error {
	f.files, f.digests = nil, nil
	for _, path := range f.paths {
		file, err := calibrate.Load(path)
		text, readErr := os.ReadFile(path)
		if err := cmp.Or(err, readErr); err != nil {
			return fmt.Errorf("--calibration: %w", err)
		}
		f.files = append(f.files, file)
		f.digests = append(f.digests, sha256.Sum256(text))
	}
	return nil
}

// adapter returns a function that puts each of so many models under the file that is
// for it. That fails once a file has proved to be for none of them.
func (f *calibrationFlag) adapter(models int, notes io.Writer) func(model.Model) (model.Model, error) {
	mismatches := make([][]error, len(f.files))
	return func(m model.Model) (model.Model, error) {
		calibrated := m
		var applied []string
		for i, file := range f.files {
			wrapped, err := file.Apply(m)
			if err == nil {
				calibrated = wrapped
				applied = append(applied, f.paths[i])
				continue
			}
			mismatches[i] = append(mismatches[i], err)
			if len(mismatches[i]) == models {
				return nil, fmt.Errorf("--calibration %s: %w", f.paths[i], errors.Join(mismatches[i]...))
			}
		}
		name := m.Info().Name
		if len(applied) > 1 {
			return nil, fmt.Errorf("--calibration: %s and %s are both for %s; keep one", applied[0], applied[1], name)
		}
		for _, path := range applied {
			fmt.Fprintln(notes, plain.Line(fmt.Sprintf("Calibrated %s with %s.", name, path)))
		}
		return calibrated, nil
	}
}
