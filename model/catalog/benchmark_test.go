package catalog_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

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

// BenchmarkCriticalPath gives the time that the real tasks of a request, or of a server's
// batch of them, would take on more cores than this machine may have.
func BenchmarkCriticalPath(b *testing.B) {
	if *benchModel == "" {
		b.Skip("needs -model")
	}
	m := testutil.Must(catalog.Open(b.Context(), *benchModel, catalog.Options{Device: "cpu", CacheDir: *benchCache}))
	defer m.Close()
	for _, c := range []struct {
		cell     string
		together int
	}{{"short", 1}, {"route", 1}, {"short", 16}, {"route", 4}} {
		body := testutil.Must(os.ReadFile("../../bench/workload/data/cells/" + c.cell + ".json"))
		var rows []model.Row
		for i := range c.together {
			request := testutil.Must(model.ParseRequest(body))
			request.State.Text += strconv.Itoa(i)
			testutil.Must(m.Answer(b.Context(), request, func(ctx context.Context, own []model.Row) ([]model.Output, error) {
				rows = append(rows, own...)
				return m.Run(ctx, own)
			}))
		}
		for _, cores := range []int{1, 16, 64} {
			b.Run(fmt.Sprintf("%s/requests=%d/cores=%d", c.cell, c.together, cores), func(b *testing.B) {
				var work, path []time.Duration
				for b.Loop() {
					s := catalog.DeviceOf(m).Simulate(cores, func() { testutil.Must(m.Run(b.Context(), rows)) })
					work, path = append(work, s.Work), append(path, s.CriticalPath)
					b.ReportMetric(float64(s.Barriers), "barriers")
				}
				b.ReportMetric(slices.Min(work).Seconds()*1000, "work-ms")
				b.ReportMetric(slices.Min(path).Seconds()*1000, "path-ms")
			})
		}
	}
}
