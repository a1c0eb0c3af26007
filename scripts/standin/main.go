// Command standin writes a test checkpoint with Laya English's layout and shapes, from the Hub's
// ModernBERT-large and a small adapter. It is not Laya: see README.md.
//
// Usage:
//
//	go run ./scripts/standin OUT_DIR
package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"gavel/weights"
)

const (
	baseID       = "answerdotai/ModernBERT-large"
	baseRevision = "45bb4654a4d5aaff24dd11d4781fa46d39bf8c13"
)

//go:embed adapter.safetensors
var trainedAdapter []byte

func main() {
	if len(os.Args) != 2 || os.Args[1] == "" || strings.HasPrefix(os.Args[1], "-") {
		fmt.Fprintln(os.Stderr, "usage: go run ./scripts/standin OUT_DIR")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "standin:", err)
		os.Exit(1)
	}
}

func run(dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	base, err := weights.Hub(baseID, baseRevision, weights.HubOptions{Progress: os.Stderr})
	if err != nil {
		return err
	}
	return recipe{base: base, adapter: trainedAdapter, log: os.Stderr}.ensure(ctx, dir)
}
