package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gavel/cmd/gavel/internal/display"
	"gavel/model"
	"gavel/model/catalog"
	"gavel/serve"
	"gavel/weights"
)

// modelSource is a model that the command line names.
type modelSource struct {
	spec string
	open func(context.Context) (model.Model, error)
}

// modelLoader owns a server's models, from the start through every reload.
type modelLoader struct {
	server *serve.Server
	// sources end with a local fallback's, if there is one. Calibrations are for the first calibrated of them.
	sources     []modelSource
	calibrated  int
	calibration *calibrationFlag
	cacheDir    string
	notes       io.Writer

	// serving has a model for each source, once they have loaded.
	serving []model.Model
}

func (f *serveFlags) newModelLoader(specs []string, server *serve.Server, notes io.Writer) *modelLoader {
	l := &modelLoader{
		server: server, calibrated: len(specs), calibration: &f.calibration, cacheDir: f.load.CacheDir(), notes: notes,
	}
	for _, spec := range specs {
		open := func(ctx context.Context) (model.Model, error) { return f.load.Open(ctx, spec, notes) }
		l.sources = append(l.sources, modelSource{spec, open})
	}
	if !f.fallback.settings.Local {
		return l
	}
	// A fallback that is also one of the later models is loaded once.
	at := slices.IndexFunc(specs, func(spec string) bool {
		return spec == f.fallback.spec || strings.HasPrefix(spec, f.fallback.spec+"=")
	})
	fallback := modelSource{f.fallback.target.Source, f.fallback.loadModel}
	if at > 0 {
		fallback = l.sources[at]
		l.sources = slices.Delete(l.sources, at, at+1)
	}
	l.sources = append(l.sources, fallback)
	return l
}

// reload keeps the models whose files are as they were, since a large one may not fit in memory twice.
func (l *modelLoader) reload(ctx context.Context) error {
	if err := l.calibration.read(); err != nil {
		return err
	}
	kept := make([]model.Model, len(l.sources))
	for i, source := range l.sources {
		fingerprint, err := catalog.Fingerprint(ctx, source.spec, catalog.Options{CacheDir: l.cacheDir})
		if err != nil {
			return err
		}
		if fingerprint == l.serving[i].Info().Fingerprint {
			kept[i] = l.serving[i]
		}
	}
	err := l.replace(ctx, kept)
	if errors.Is(err, weights.ErrChanged) { // A file was overwritten in place, with the same content.
		return l.load(ctx)
	}
	return err
}

func (l *modelLoader) load(ctx context.Context) error {
	return l.replace(ctx, make([]model.Model, len(l.sources)))
}

// replace opens the models that next lacks, and serves all of them. With an error, the old ones stay.
func (l *modelLoader) replace(ctx context.Context, next []model.Model) error {
	if err := l.openAndServe(ctx, next); err != nil {
		return errors.Join(err, closeModels(next, l.serving))
	}
	for _, m := range next {
		if !slices.Contains(l.serving, m) {
			fmt.Fprintf(l.notes, "Serving %s.\n", display.Model(m.Info()))
		}
	}
	old := l.serving
	l.serving = next
	if err := closeModels(old, next); err != nil {
		fmt.Fprintf(l.notes, "An old model was not freed: %v.\n", err)
	}
	return nil
}

func (l *modelLoader) openAndServe(ctx context.Context, next []model.Model) (err error) {
	calibrate := l.calibration.adapter(l.calibrated, l.notes)
	served := make([]model.Model, len(next))
	for i, source := range l.sources {
		if next[i] == nil {
			next[i], err = source.open(ctx)
		}
		served[i] = next[i]
		if err == nil && i < l.calibrated {
			served[i], err = calibrate(next[i])
		}
		if err != nil {
			return err
		}
	}
	return l.server.Load(ctx, served...)
}

func (l *modelLoader) close() error { return closeModels(l.serving, nil) }

func closeModels(models, except []model.Model) (err error) {
	for _, m := range models {
		if m != nil && !slices.Contains(except, m) {
			err = errors.Join(err, m.Close())
		}
	}
	return err
}
