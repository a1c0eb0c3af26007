// Package device opens a compute backend, and owns what differs between
// backends: which shapes they run, and the graphs compiled for those shapes.
package device

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"strings"

	"github.com/gomlx/compute"

	"gavel/model/internal/kernel"
)

// The names of the devices.
const (
	// CPU is GoMLX's Go backend, which is always there.
	CPU = "cpu"
	// XLA is XLA on the CPU, through a PJRT plugin.
	XLA = "xla"
	// CUDA is XLA on an NVIDIA GPU, through a PJRT plugin.
	CUDA = "cuda"
	// Metal is Apple's GPU, through MLX.
	Metal = "metal"
)

// Options says how to open a device.
type Options struct {
	// Plugin is the PJRT plugin of XLA or CUDA. Empty means an installed one.
	Plugin string
	// Threads caps the cores that the CPU device uses. 0 means all.
	Threads int
	// TF32 lets CUDA round the inputs of fp32 products to 10 bits.
	TF32 bool
}

// Device is an open backend. It runs one pass at a time.
type Device struct {
	name     string
	backend  compute.Backend
	programs programs
	// kernelThreads is 0 where gavel's own kernels are not used.
	kernelThreads int
	scratch       map[int][]Scratch
	// turn holds a token while a pass runs.
	turn    chan struct{}
	closed  bool
	onClose []func()
}

var openers = map[string]func(name string, options Options) (compute.Backend, error){
	CPU: openGo, XLA: openXLA, CUDA: openXLA, Metal: openMetal,
}

// CheckName refuses a name that is no device's.
func CheckName(name string) error {
	if openers[name] == nil {
		return fmt.Errorf("unknown device %q: choose auto, cpu, xla, cuda or metal", name)
	}
	return nil
}

// Open opens the named device, or says why it cannot. It never opens another.
func Open(name string, options Options) (*Device, error) {
	if options.Threads < 0 {
		return nil, fmt.Errorf("the number of threads must be 0 (all cores) or more, not %d", options.Threads)
	}
	if err := CheckName(name); err != nil {
		return nil, err
	}
	switch {
	case options.Threads > 0 && name != CPU:
		return nil, fmt.Errorf("device %s chooses its own threads: drop --threads, or use --device cpu", name)
	case options.TF32 && name != CUDA:
		return nil, fmt.Errorf("device %s has no TF32: drop --tf32, or use --device cuda", name)
	}
	backend, err := openers[name](name, options)
	if err != nil {
		return nil, fmt.Errorf("device %s: %w", name, err)
	}
	d := Adopt(name, backend)
	// Turning a set off for the engine turns ours off too.
	if name == CPU && kernel.Set() != "" && d.hasKernels(kernel.Set()) {
		d.kernelThreads = min(cmp.Or(options.Threads, math.MaxInt), runtime.GOMAXPROCS(0))
	}
	return d, nil
}

// Adopt treats an open backend as the named device, which then owns it. All its
// arithmetic is the backend's.
func Adopt(name string, backend compute.Backend) *Device {
	return &Device{name: name, backend: backend, scratch: map[int][]Scratch{}, turn: make(chan struct{}, 1)}
}

// Name is one of CPU, XLA, CUDA and Metal.
func (d *Device) Name() string { return d.name }

// Backend is the engine that builds and runs graphs.
func (d *Device) Backend() compute.Backend { return d.backend }

// Description names the engine, and its kernels or hardware.
func (d *Device) Description() string {
	engine := d.backend.Description()
	// XLA gives its plugin's path before this, and again after it.
	if _, plugin, found := strings.Cut(engine, " - PJRT"); found {
		engine = "XLA, PJRT" + plugin
	}
	if d.name == CUDA || d.name == Metal {
		return engine + ", " + d.backend.DeviceDescription(0)
	}
	if d.kernelThreads > 0 {
		return engine + ", with gavel's " + kernel.Set() + " kernels"
	}
	return engine
}

// Do runs pass once the device is free. If the device runs out of memory, Do
// calls dropCaches and tries once more.
func (d *Device) Do(ctx context.Context, pass func() error, dropCaches func()) error {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if d.closed {
		return fmt.Errorf("device %s is closed", d.name)
	}
	if d.name == Metal {
		pass = onOneThread(pass)
	}
	err := pass()
	if !isOutOfMemory(err) {
		return err
	}
	if dropCaches != nil {
		dropCaches()
	}
	if err = pass(); isOutOfMemory(err) {
		return fmt.Errorf("device %s ran out of memory, even with its caches dropped; send shorter input or use a lower precision: %w", d.name, err)
	}
	return err
}

// isOutOfMemory goes by the text, because PJRT and MLX errors carry no type.
func isOutOfMemory(err error) bool {
	if err == nil {
		return false
	}
	text := strings.ToLower(err.Error())
	for _, sign := range []string{"resource_exhausted", "out of memory", "out_of_memory", "insufficient memory", "metal::malloc"} {
		if strings.Contains(text, sign) {
			return true
		}
	}
	return false
}

// OnClose has Close call free, for memory that is not the backend's. Call it inside Do.
func (d *Device) OnClose(free func()) { d.onClose = append(d.onClose, free) }

// Close waits for the pass in progress, and frees the backend with all its weights
// and graphs. Later passes fail.
func (d *Device) Close() {
	d.turn <- struct{}{}
	defer func() { <-d.turn }()
	if d.closed {
		return
	}
	d.closed = true
	for _, free := range d.onClose {
		free()
	}
	emptyArena(d.backend)
	d.programs.close()
	d.backend.Finalize()
}
