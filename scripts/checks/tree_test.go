// Package checks_test checks the repository itself.
package checks_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"os"
	"path/filepath"
	"testing"
)

var root = flag.String("root", "../..", "the checkout to check")

// read inflates a gzipped file.
func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil && filepath.Ext(path) == ".gz" {
		var inflated io.Reader
		if inflated, err = gzip.NewReader(bytes.NewReader(text)); err == nil {
			text, err = io.ReadAll(inflated)
		}
	}
	if err != nil {
		t.Fatal(path, err)
	}
	return text
}
