package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"gavel/bench"
	"gavel/calibrate"
	"gavel/internal/plain"
	"gavel/model"
)

// benchCalibrations applies each file to the models that it was fitted on, as they load one after another.
type benchCalibrations struct {
	paths []string
	files []*calibrate.File
	// mismatches has, for each file, why it was not for a model. models counts those that bench loads.
	mismatches [][]error
	models     int
	notes      io.Writer
}

// calibrateTargets records the files by their content, so that no run is resumed under another fit.
func calibrateTargets(config *bench.Config, paths []string, notes io.Writer) error {
	if len(paths) == 0 {
		return nil
	}
	c := &benchCalibrations{paths: paths, mismatches: make([][]error, len(paths)), notes: notes}
	for _, path := range paths {
		file, err := calibrate.Load(path)
		if err != nil {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		digest := sha256.Sum256(text)
		c.files = append(c.files, file)
		config.Calibrations = append(config.Calibrations, fmt.Sprintf("%s (%x)", filepath.Base(path), digest[:4]))
	}
	for i, t := range config.Targets {
		if t.IsLocal() {
			config.Targets[i].Adapt = c.apply
			c.models++
		}
	}
	if config.Router != nil && config.Router.IsLocal() {
		config.Router.Adapt = c.apply
		c.models++
	}
	if c.models == 0 {
		return errors.New("it applies to a model that bench loads itself; give it to the server at that URL")
	}
	return nil
}

// apply fails once a file has proved to be for none of the models, which is before any is measured.
func (c *benchCalibrations) apply(m model.Model) (model.Model, error) {
	calibrated := m
	var applied []string
	for i, file := range c.files {
		wrapped, err := file.Apply(m)
		if err != nil {
			c.mismatches[i] = append(c.mismatches[i], err)
			continue
		}
		calibrated = wrapped
		applied = append(applied, c.paths[i])
	}
	unused := slices.IndexFunc(c.mismatches, func(errs []error) bool { return len(errs) == c.models })
	switch {
	case unused >= 0:
		return nil, fmt.Errorf("--calibration %s: %w", c.paths[unused], errors.Join(c.mismatches[unused]...))
	case len(applied) > 1:
		return nil, fmt.Errorf("--calibration: %s and %s are both for it; keep one", applied[0], applied[1])
	case len(applied) == 1:
		fmt.Fprintln(c.notes, plain.Line(fmt.Sprintf("Calibrated %s with %s.", m.Info().Name, applied[0])))
	}
	return calibrated, nil
}
