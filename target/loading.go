package target

import (
	"context"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/pflag"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/catalog"
	"gavel/model/device"
	"gavel/model/family"
)

// Loading is the flags of every command that loads a model, the families' own included.
type Loading struct {
	*pflag.FlagSet
	options  catalog.Options
	families []func(*family.Options) error
}

// NewLoading returns the flags at their defaults.
func NewLoading() *Loading {
	l := &Loading{FlagSet: pflag.NewFlagSet("", pflag.ContinueOnError)}
	o := &l.options
	l.StringVar(&o.Device, "device", catalog.Auto, "where to run: auto, cpu, xla, cuda or metal")
	l.StringVar(&o.Precision, "precision", catalog.Auto,
		"number format of the large products: auto, fp32, bf16, fp16, int16, hybrid or int8")
	l.StringVar(&o.CacheDir, "cache-dir", "",
		"`folder` for prepared weights and the choice of precision, or off (default: gavel in the user's cache)")
	l.IntVar(&o.Threads, "threads", 0, "cores for the cpu device; 0 means all physical ones")
	l.StringVar(&o.Kernels, "kernels", catalog.Auto,
		"instructions that the cpu device keeps to: auto, avx2, avx-vnni, avx512 or avx512-vnni")
	l.StringVar(&o.PJRTPlugin, "pjrt-plugin", "", "PJRT plugin `file` for xla or cuda, in place of an installed one")
	l.BoolVar(&o.TF32, "tf32", false, "let cuda round the inputs of fp32 products to TF32")
	for _, declare := range family.AllFlags() {
		l.families = append(l.families, declare(l.FlagSet))
	}
	plain.GroupFlags(l.FlagSet, "Hardware")
	return l
}

// CacheDir is the value of --cache-dir.
func (l *Loading) CacheDir() string { return l.options.CacheDir }

// SpareCore has the cpu device leave a core free, for the models that are opened from now on.
func (l *Loading) SpareCore() { l.options.SpareCore = true }

// changed returns the flags that differ from their defaults.
func (l *Loading) changed() map[string]string {
	values := map[string]string{}
	l.VisitAll(func(flag *pflag.Flag) {
		if value := flag.Value.String(); value != flag.DefValue {
			values[flag.Name] = value
		}
	})
	return values
}

// loadingWith is the inverse of changed.
func loadingWith(values map[string]string) *Loading {
	l := NewLoading()
	for name, value := range values {
		_ = l.Set(name, value) // It was parsed once before.
	}
	return l
}

// Open loads a model as the flags say.
func (l *Loading) Open(ctx context.Context, spec string, log io.Writer) (model.Model, error) {
	var own family.Options
	for _, read := range l.families {
		if err := read(&own); err != nil {
			return nil, err
		}
	}
	options := l.options
	options.UnmergedLoRA = own.UnmergedLoRA
	options.DateFacts = own.DateFacts
	options.StateCache = own.StateCache
	options.Log = log
	m, err := catalog.Open(ctx, spec, options)
	// In integers the heap is mostly buffers that last, so the default would keep as
	// much again in garbage. Other precisions may allocate as they go, and would lose 5%.
	if err == nil && device.Precision(m.Info().Precision).Integer() && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
	}
	return m, err
}
