package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"gavel/model"
	"gavel/model/catalog"
)

// loadFlags are the flags of every command that loads a model.
type loadFlags struct {
	options          catalog.Options
	lora, stateCache string
}

func (f *loadFlags) register(flags *pflag.FlagSet) {
	o := &f.options
	flags.StringVar(&o.Device, "device", catalog.Auto, "where to run: auto, cpu, xla, cuda or metal")
	flags.StringVar(&o.Precision, "precision", catalog.Auto, "number format of the large products: auto, fp32, bf16, fp16 or int8")
	flags.StringVar(&o.Guard, "guard", catalog.Auto, "run int8's close calls again in a higher precision: on, off, or auto (on with --precision auto)")
	flags.StringVar(&o.CacheDir, "cache-dir", "", "`folder` for prepared weights and the precision probe's result, or off (default: gavel in the user's cache folder)")
	flags.IntVar(&o.Threads, "threads", 0, "cores for the cpu device; 0 means all")
	flags.StringVar(&o.PJRTPlugin, "pjrt-plugin", "", "PJRT plugin `file` for xla or cuda, in place of an installed one")
	flags.BoolVar(&o.TF32, "tf32", false, "let cuda round the inputs of fp32 products to TF32")
	flags.StringVar(&f.lora, "lora", "merged", "Kev's adapter: merged into the base, or unmerged beside it")
	flags.BoolVar(&o.DateFacts, "date-facts", false, "add to Kev's states the days between their dates")
	flags.StringVar(&f.stateCache, "state-cache", "512MiB", "`size` of Kev's cache of computed states; 0 turns it off")
}

func (f *loadFlags) open(ctx context.Context, spec string, stderr io.Writer) (model.Model, error) {
	options, err := f.resolve(stderr)
	if err != nil {
		return nil, err
	}
	m, err := catalog.Open(ctx, spec, options)
	// In int8 the heap is mostly buffers that last, so the default would keep as much
	// again in garbage. The engine's other precisions allocate as they go, and would lose 5%.
	if err == nil && m.Info().Precision == "int8" && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
	}
	return m, err
}

func (f *loadFlags) resolve(stderr io.Writer) (catalog.Options, error) {
	options := f.options
	if f.lora != "merged" && f.lora != "unmerged" {
		return options, fmt.Errorf("--lora is %q; choose merged or unmerged", f.lora)
	}
	size, err := humanize.ParseBytes(f.stateCache)
	if err != nil {
		return options, fmt.Errorf("--state-cache is %q; give a size such as 512MiB, or 0", f.stateCache)
	}
	options.UnmergedLoRA, options.StateCache, options.Log = f.lora == "unmerged", int64(size), stderr
	return options, nil
}
