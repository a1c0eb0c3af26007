// Package device opens a compute backend, and owns what differs between
// backends: which shapes they run, and the graphs compiled for those shapes.
package device

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/gomlx/compute"

	"gavel/internal/machine"
	"gavel/model/internal/cpu"
	"gavel/model/internal/gomlx"
	"gavel/model/internal/kernel"
	"gavel/model/internal/ops"
)

// The names of the devices.
const (
	// CPU is always there: gavel's kernels on x86, and GoMLX's Go backend elsewhere.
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
	// Threads caps the cores that the CPU device uses. 0 means the physical ones.
	Threads int
	// Kernels holds the CPU device to a set of instructions. Empty means the best.
	Kernels string
	// TF32 lets CUDA round the inputs of fp32 products to 10 bits.
	TF32 bool
	// CacheDir, if set, keeps what CUDA's compiler has tuned.
	CacheDir string
}

// Device is an open backend. It runs one pass at a time.
type Device struct {
	name    string
	options Options
	// backend is nil where gavel's kernels run.
	backend  compute.Backend
	engine   ops.Backend
	programs *programs
	// kernels is empty where gavel's own are not used.
	kernels kernel.Set
	// lock holds a token while a pass runs.
	lock   chan struct{}
	closed bool
	// retained counts the owners besides the first.
	retained atomic.Int32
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
	case options.Kernels != "" && name != CPU:
		return nil, fmt.Errorf("device %s has kernels of its own: drop --kernels, or use --device cpu", name)
	case options.TF32 && name != CUDA:
		return nil, fmt.Errorf("device %s has no TF32: drop --tf32, or use --device cuda", name)
	}
	if err := CheckKernels(options.Kernels); err != nil {
		return nil, err
	}
	if sets := kernel.Supported(); name == CPU && len(sets) > 0 {
		kernels := cmp.Or(kernel.Set(options.Kernels), sets[len(sets)-1])
		threads := min(cmp.Or(options.Threads, machine.ComputeThreads()), runtime.GOMAXPROCS(0))
		d := newDevice(name, cpu.New(kernels, threads))
		d.kernels, d.options = kernels, options
		return d, nil
	}
	backend, err := openers[name](name, options)
	if err != nil {
		return nil, fmt.Errorf("device %s: %w", name, err)
	}
	d := Adopt(name, backend)
	d.options = options
	return d, nil
}

func newDevice(name string, engine ops.Backend) *Device {
	return &Device{name: name, engine: engine, programs: newPrograms(), lock: make(chan struct{}, 1)}
}

// Adopt treats an open backend as the named device, which then owns it. All its
// arithmetic is the backend's.
func Adopt(name string, backend compute.Backend) *Device {
	return adopt(name, backend, traits[name])
}

// Weightless is Adopt for a backend that only looks at CUDA's graphs. It gets no weights.
func Weightless(backend compute.Backend) *Device {
	weightless := traits[CUDA]
	weightless.Weightless = true
	return adopt(CUDA, backend, weightless)
}

// XLA on the CPU gets CUDA's graphs, so that they are tested where there is no GPU.
var traits = map[string]gomlx.Traits{
	CPU:   {ConstantWeights: true, WideProducts: true, Depthwise: true},
	XLA:   {WideProducts: true, HalfAttention: true, CuDNN: true},
	CUDA:  {WideProducts: true, HalfAttention: true, CuDNN: true},
	Metal: {},
}

func adopt(name string, backend compute.Backend, traits gomlx.Traits) *Device {
	d := newDevice(name, gomlx.New(backend, traits))
	d.backend = backend
	return d
}

// Name is one of CPU, XLA, CUDA and Metal.
func (d *Device) Name() string { return d.name }

// Options are those that the device was opened with.
func (d *Device) Options() Options { return d.options }

// Engine runs the models' operations.
func (d *Device) Engine() ops.Backend { return d.engine }

// GraphMode reports whether a pass is one graph, whose weights and embedding tables are
// all on the device. Its Engine is then an [ops.Accelerator].
func (d *Device) GraphMode() bool { return d.name != CPU }

// CompilesSlowly reports whether a graph takes seconds to compile. MLX only traces
// one, when it first runs.
func (d *Device) CompilesSlowly() bool { return d.name == XLA || d.name == CUDA }

// SharesCores reports whether the compiler and a pass would slow each other.
func (d *Device) SharesCores() bool { return d.name == CPU || d.name == XLA }

// Description names the engine, and its kernels or hardware.
func (d *Device) Description() string {
	if d.kernels != "" {
		return fmt.Sprintf("gavel's %s kernels", d.kernels)
	}
	engine := d.backend.Description()
	// XLA gives its plugin's path before this, and again after it.
	if _, plugin, found := strings.Cut(engine, " - PJRT"); found {
		engine = "XLA, PJRT" + plugin
	}
	if d.name == CUDA || d.name == Metal {
		return engine + ", " + d.backend.DeviceDescription(0)
	}
	return engine
}

// Retain adds an owner, who must call Close too.
func (d *Device) Retain() { d.retained.Add(1) }

// Close, by the last owner, waits for the pass in progress, and frees the backend with
// all its weights and graphs. Later passes fail.
func (d *Device) Close() {
	if d.retained.Add(-1) >= 0 {
		return
	}
	d.lock <- struct{}{}
	defer func() { <-d.lock }()
	if d.closed {
		return
	}
	d.closed = true
	d.engine.Close()
	d.programs.close()
	if d.backend != nil {
		d.backend.Finalize()
	}
	if d.name == Metal {
		clearMLXCache()
	}
}
