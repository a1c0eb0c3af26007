package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"gavel/calibrate"
	"gavel/internal/plain"
	"gavel/model"
)

// calibrationFlag is the --calibration of serve and ask.
type calibrationFlag struct {
	paths []string
	files []*calibrate.File
}

func (f *calibrationFlag) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.paths, "calibration", nil,
		"apply this `FILE` from gavel calibrate to the model that it was fitted on; repeat for other models")
}

// read comes before the models load, so that a wrong path costs no download.
func (f *calibrationFlag) read() error {
	f.files = nil
	for _, path := range f.paths {
		file, err := calibrate.Load(path)
		if err != nil {
			return fmt.Errorf("--calibration: %w", err)
		}
		f.files = append(f.files, file)
	}
	return nil
}

// apply returns the models, each under the file that is for it. Every file must find one.
func (f *calibrationFlag) apply(models []model.Model, notes io.Writer) ([]model.Model, error) {
	calibrated := slices.Clone(models)
	applied := make([]string, len(models))
	for i, file := range f.files {
		var mismatches []error
		for at, m := range models {
			wrapped, err := file.Apply(m)
			if err != nil {
				mismatches = append(mismatches, err)
				continue
			}
			if applied[at] != "" {
				return nil, fmt.Errorf("--calibration: %s and %s are both for %s; keep one",
					applied[at], f.paths[i], m.Info().Name)
			}
			calibrated[at] = wrapped
			applied[at] = f.paths[i]
			fmt.Fprintln(notes, plain.Line(fmt.Sprintf("Calibrated %s with %s.", m.Info().Name, f.paths[i])))
		}
		if len(mismatches) == len(models) {
			return nil, fmt.Errorf("--calibration %s: %w", f.paths[i], errors.Join(mismatches...))
		}
	}
	return calibrated, nil
}
