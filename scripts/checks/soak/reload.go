package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// maxReload allows for preparing a model's weights on cores that are busy.
const maxReload = 10 * time.Minute

// reload replaces the model of a busy server with one that gives the same answers. It has a
// server of its own, on a copy of the checkpoint and with a cache that it throws away.
func (s *soak) reload(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "soak")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	checkpoint := filepath.Join(scratch, "model")
	if err := linkFiles(s.folder, checkpoint); err != nil {
		return err
	}
	o := s.options
	o.serveFlags = append(slices.Clone(o.serveFlags), "--cache-dir", filepath.Join(scratch, "cache"))
	s.server, err = startServer(ctx, o, checkpoint)
	if err != nil {
		return err
	}
	defer s.server.kill()
	next, err := s.shortProbes(ctx)
	if err != nil {
		return err
	}
	if err := changeSettings(checkpoint); err != nil {
		return err
	}

	got := &tally{name: "across a reload"}
	var stop atomic.Bool
	var clients sync.WaitGroup
	clients.Go(func() { s.closedLoop(ctx, 4, next, got, func() bool { return !stop.Load() }) })
	sleep(ctx, s.seconds(3))
	start := time.Now()
	err = s.server.reload(ctx)
	took := time.Since(start)
	sleep(ctx, s.seconds(3))
	stop.Store(true)
	clients.Wait()
	if err != nil {
		return err
	}
	s.hold(got.wrong == 0 && len(got.refused) == 0 && len(got.answered) > 0,
		"across a reload of %.0f s, answered %s; refused %d; went wrong %d (the first: %v)",
		took.Seconds(), spread(got.answered), len(got.refused), got.wrong, got.firstWrong)
	return nil
}

// reload returns once the server has replaced its model.
func (s *server) reload(ctx context.Context) error {
	before := s.modelsLoaded.Load()
	if err := s.process.Process.Signal(syscall.SIGHUP); err != nil {
		return err
	}
	select {
	case <-s.reloaded:
	case <-s.ended:
		return errors.Join(errors.New("SIGHUP ended the server"), s.outcome)
	case <-time.After(maxReload):
		return fmt.Errorf("the reload took over %v", maxReload)
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.modelsLoaded.Load() == before {
		return errors.New("the reload kept the old model")
	}
	return nil
}

// linkFiles makes a folder of links to all that is in another.
func linkFiles(from, to string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	errs := []error{os.Mkdir(to, 0o700)}
	for _, entry := range entries {
		errs = append(errs, os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return errors.Join(errs...)
}

// changeSettings replaces each link to a JSON file with a copy that ends in one more newline.
func changeSettings(folder string) error {
	paths, err := filepath.Glob(filepath.Join(folder, "*.json"))
	if err != nil {
		return err
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := os.WriteFile(path+".new", append(text, '\n'), 0o600); err != nil {
			return err
		}
		if err := os.Rename(path+".new", path); err != nil {
			return err
		}
	}
	return nil
}
