package catalog_test

import (
	"flag"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/catalog"
)

var (
	benchModel = flag.String("model", "", "the checkpoint that the benchmarks open")
	benchCache = flag.String("cache", "", "their cache folder, in place of an empty one")
)

// BenchmarkStart is a first start or, with -cache, a later one, up to the first answer.
func BenchmarkStart(b *testing.B) {
	if *benchModel == "" {
		b.Skip("needs -model")
	}
	request := testutil.Must(model.ParseRequest([]byte(
		`{"state": "I was charged twice.", "questions": {"q": {"type": "noul", "instructions": "Is it a complaint?"}}}`)))
	for b.Loop() {
		options := catalog.Options{CacheDir: *benchCache, Log: b.Output()}
		if options.CacheDir == "" {
			options.CacheDir = b.TempDir()
		}
		m := testutil.Must(catalog.Open(b.Context(), *benchModel, options))
		testutil.Must(model.Decide(b.Context(), m, request))
		testutil.Check(m.Close())
	}
}
