// Package catalog opens a model by name.
//
// A spec is one of the catalog's [Names], a Hub id ("owner/repo", or
// "owner/repo/subfolder"), either of those with "@revision", or a folder. With
// "name=" before it, the model answers to that name.
//
// [Open] loads a model. [Pull], [List] and [Remove] look after what is on disk.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/family"
	"gavel/weights"
	"gavel/weights/prepared"
)

// Values of Options.
const (
	// Auto leaves a choice to Open. So does "".
	Auto = "auto"
	// Off turns the cache folder off.
	Off = "off"
)

// Options says how to run a model. The zero value chooses for you, and is silent.
type Options struct {
	// Device is auto, cpu, xla, cuda or metal.
	Device string
	// Precision is auto, fp32, bf16, fp16, int16, hybrid or int8.
	Precision string
	// CacheDir keeps prepared weights and what the precision probe measured. Empty
	// means the user's cache folder.
	CacheDir string
	// Threads caps the cores of the cpu device. 0 means all physical ones.
	Threads int
	// SpareCore has the cpu device leave one of several cores free, unless Threads is set.
	SpareCore bool
	// Kernels holds the cpu device to a set of instructions: auto, avx2, avx-vnni,
	// avx512 or avx512-vnni.
	Kernels string
	// PJRTPlugin is the plugin for xla or cuda. Empty means an installed one.
	PJRTPlugin string
	// TF32 lets cuda round the inputs of fp32 products.
	TF32 bool
	// CompileOnDemand starts sooner on devices that compile graphs, and makes the
	// first request of each shape wait.
	CompileOnDemand bool

	// The next three apply to the families that have them, which docs/models.md lists.

	// UnmergedLoRA runs an adapter beside its base, not merged into it.
	UnmergedLoRA bool
	// DateFacts adds to each state the days between its dates.
	DateFacts bool
	// StateCache is the bytes of computed states to keep. 0 keeps none.
	StateCache int64

	// Log gets progress bars, warnings, and the reasons for what auto chose.
	Log io.Writer
}

func (o Options) logf(format string, args ...any) {
	if o.Log != nil {
		fmt.Fprintln(o.Log, plain.Line(fmt.Sprintf(format, args...)))
	}
}

// located is a checkpoint, with the name that it answers to and where it is.
type located struct {
	family.Checkpoint
	name, family string
	source       weights.Source
}

// Open loads a model, downloading what the cache lacks. It first checks that the
// model will fit the disk and the device, and that the device gives a tiny model's
// recorded answers in the precision chosen.
func Open(ctx context.Context, spec string, options Options) (model.Model, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	found, err := locate(ctx, spec, options, false)
	if err != nil {
		return nil, err
	}
	for _, note := range found.Notes() {
		options.logf("%s: %s", found.name, note)
	}
	return loadOnFirstUsable(ctx, found, options, options.engines(device.Accelerator(), device.Kernels()))
}

// opened is a model that owns its device.
type opened struct {
	model.Model
	device      *device.Device
	fingerprint string
	// cache, unless nil, holds weights that the model has mapped.
	cache *prepared.Cache
}

func (o *opened) Run(ctx context.Context, rows []model.Row) ([]model.Output, error) {
	outputs, err := o.Model.Run(ctx, rows)
	if o.cache == nil {
		return outputs, err
	}
	if err := o.cache.CheckMapped(); err != nil {
		return nil, err
	}
	return outputs, err
}

func (o *opened) Info() model.Info {
	info := o.Model.Info()
	info.Fingerprint = o.fingerprint
	return info
}

func (o *opened) Close() error {
	defer o.device.Close()
	return o.Model.Close()
}

// Fingerprint returns the [model.Info.Fingerprint] that Open would give now. It loads
// nothing, and reads a large file again only if that has changed.
func Fingerprint(ctx context.Context, spec string, options Options) (string, error) {
	found, err := locate(ctx, spec, options, false)
	if err != nil {
		return "", err
	}
	paths, err := download(ctx, found.Files(), options)
	if err != nil {
		return "", err
	}
	content, err := prepared.Identify(ctx, string(options.derived()), paths)
	if err != nil {
		return "", err
	}
	return content.Fingerprint(), nil
}

// Pull downloads what a model needs, so that Open needs no network. It asks the
// Hub afresh what a branch or tag points to. It returns the checkpoint's folder.
// Of options, only Log applies.
func Pull(ctx context.Context, spec string, options Options) (dir string, err error) {
	found, err := locate(ctx, spec, options, true)
	if err != nil {
		return "", err
	}
	paths, err := download(ctx, found.Files(), options)
	if err == nil {
		err = checkWhole(paths)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", found.name, err)
	}
	options.logf("%s is ready; the memory that it needs is about %s", found.name, describeMemory(found.MatrixValues()))
	return filepath.Dir(paths[0]), nil
}

func locate(ctx context.Context, spec string, options Options, refresh bool) (*located, error) {
	hub := weights.HubOptions{Progress: options.Log, Refresh: refresh}
	name, source, err := resolve(spec, hub)
	if err != nil {
		return nil, err
	}
	kind, err := recognise(ctx, source)
	var found family.Checkpoint
	if err == nil {
		found, err = kind.Inspect(ctx, source, family.Options{
			UnmergedLoRA: options.UnmergedLoRA, DateFacts: options.DateFacts, StateCache: options.StateCache, Hub: hub,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &located{found, name, kind.Name, source}, nil
}

func recognise(ctx context.Context, source weights.Source) (_ family.Family, unknown error) {
	var markers []string
	for _, kind := range family.All() {
		for _, marker := range kind.Markers {
			switch _, _, err := source.Stat(ctx, marker); {
			case errors.Is(err, fs.ErrNotExist):
			case errors.Is(err, weights.ErrOffline):
				// Offline, a cache that Python filled cannot say that a file is absent.
				unknown = cmp.Or(unknown, err)
			default:
				return kind, err
			}
		}
		markers = append(markers, fmt.Sprintf("%s (%s)", kind.Markers[0], kind.Name))
	}
	unrecognised := fmt.Errorf("%s has neither %s; name a checkpoint of one of these families",
		source, strings.Join(markers, " nor "))
	return family.Family{}, cmp.Or(unknown, unrecognised)
}
