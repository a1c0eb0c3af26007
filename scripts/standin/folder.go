package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gavel/weights"
)

const (
	manifestName = "standin.json"
	// manifestVersion must rise with any change to the bytes that a base and an adapter give.
	manifestVersion = 1
	weightsName     = "model.safetensors"
)

// copiedFiles maps the stand-in's files to the base's.
var copiedFiles = map[string]string{
	"encoder/config.json":             "config.json",
	"tokenizer/tokenizer.json":        "tokenizer.json",
	"tokenizer/tokenizer_config.json": "tokenizer_config.json",
}

// recipe is what a stand-in is made from.
type recipe struct {
	base    weights.Source
	adapter []byte
	log     io.Writer
}

// manifest tells a later run what a folder was made from, and that it is whole.
type manifest struct {
	Version int              `json:"version"`
	Base    string           `json:"base"`
	Adapter string           `json:"adapter_sha256"`
	Sizes   map[string]int64 `json:"sizes"`
}

// ensure makes dir a complete stand-in. It replaces only an empty folder or an earlier stand-in.
func (r recipe) ensure(ctx context.Context, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target
	}
	if r.isComplete(dir) {
		return nil
	}
	if err := checkReplaceable(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(dir), ".standin-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	fresh := filepath.Join(scratch, "new")
	if err := r.write(ctx, fresh, scratch); err != nil {
		return err
	}
	if r.isComplete(dir) {
		return nil // another run was quicker
	}
	if err := os.Rename(dir, filepath.Join(scratch, "old")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(fresh, dir); err != nil && !r.isComplete(dir) {
		return err
	}
	fmt.Fprintf(r.log, "Wrote the stand-in to %s. It is a test fixture, not Laya.\n", dir)
	return nil
}

func (r recipe) write(ctx context.Context, dir, scratch string) error {
	if err := writeFile(dir, "rl_agent_config.json", []byte(agentConfig)); err != nil {
		return err
	}
	for name, baseName := range copiedFiles {
		path, err := r.base.Fetch(ctx, baseName)
		if err != nil {
			return err
		}
		content, err := os.ReadFile(path)
		if err == nil && baseName == "config.json" {
			content, err = upgradeEncoderConfig(content)
		}
		if err != nil {
			return err
		}
		if err := writeFile(dir, name, content); err != nil {
			return err
		}
	}
	basePath, err := r.base.Fetch(ctx, weightsName)
	if err != nil {
		return err
	}
	if err := writeFile(scratch, "adapter", r.adapter); err != nil {
		return err
	}
	adapterPath := filepath.Join(scratch, "adapter")
	if err := writeWeights(ctx, filepath.Join(dir, weightsName), basePath, adapterPath, r.log); err != nil {
		return err
	}
	content, err := r.describe(dir)
	if err != nil {
		return err
	}
	return writeFile(dir, manifestName, content)
}

func fileNames() []string {
	return append(slices.Collect(maps.Keys(copiedFiles)), weightsName, "rl_agent_config.json")
}

// describe returns the manifest that this recipe gives to the files now in dir.
func (r recipe) describe(dir string) ([]byte, error) {
	m := manifest{
		Version: manifestVersion,
		Base:    baseID + "@" + r.base.Revision(),
		Adapter: fmt.Sprintf("%x", sha256.Sum256(r.adapter)),
		Sizes:   map[string]int64{},
	}
	for _, name := range fileNames() {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		m.Sizes[name] = info.Size()
	}
	return json.MarshalIndent(m, "", "  ")
}

func (r recipe) isComplete(dir string) bool {
	stored, _ := os.ReadFile(filepath.Join(dir, manifestName))
	wanted, err := r.describe(dir)
	return err == nil && bytes.Equal(stored, wanted)
}

// checkReplaceable refuses a folder with any file that this program did not write.
func checkReplaceable(dir string) error {
	var own []string
	if _, err := os.Stat(filepath.Join(dir, manifestName)); err == nil {
		own = append(fileNames(), manifestName)
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || entry.IsDir() {
			return err
		}
		if name, _ := filepath.Rel(dir, path); !slices.Contains(own, name) {
			return fmt.Errorf("%s is not part of a stand-in: move it, or give a new or empty folder", path)
		}
		return nil
	})
}

func writeFile(dir, name string, content []byte) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}
