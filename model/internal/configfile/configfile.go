// Package configfile reads the JSON files of a checkpoint.
package configfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"gavel/tokenize"
	"gavel/weights"
)

// Read decodes a source's file into config. What the file lacks keeps its value.
func Read(ctx context.Context, source weights.Source, name string, config any) error {
	path, err := source.Fetch(ctx, name)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// Windows editors add a byte order mark to a file that they save.
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), config); err != nil {
		return fmt.Errorf("%s is not a valid config (%w); repair it or fetch it again", path, err)
	}
	return nil
}

// Tokenizer loads a source's tokenizer, for an embedding table of so many rows.
func Tokenizer(ctx context.Context, source weights.Source, name string, vocabulary int) (tokenize.Tokenizer, error) {
	path, err := source.Fetch(ctx, name)
	if err != nil {
		return nil, err
	}
	tokenizer, err := tokenize.Load(path)
	if err != nil {
		return nil, err
	}
	if tokenizer.Size() > vocabulary {
		return nil, Mismatch("%s has %d tokens, and the model only %d", name, tokenizer.Size(), vocabulary)
	}
	return tokenizer, nil
}

// Has reports whether a source has a file. Offline, a cache that Python filled cannot
// say that a file is absent, so one that is not cached counts as absent.
func Has(ctx context.Context, source weights.Source, name string) (bool, error) {
	_, _, err := source.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, weights.ErrOffline) {
		return false, nil
	}
	return err == nil, err
}

// Mismatch is the error for files that contradict each other.
func Mismatch(format string, args ...any) error {
	return fmt.Errorf("%w; take all files from one checkpoint", fmt.Errorf(format, args...))
}

// Positive names the first of the sizes that is out of range, in key order.
func Positive(sizes map[string]int) error {
	const largest = 1 << 24
	for _, key := range slices.Sorted(maps.Keys(sizes)) {
		if size := sizes[key]; size < 1 || size > largest {
			return fmt.Errorf("%s is missing or out of range (%d)", key, size)
		}
	}
	return nil
}
