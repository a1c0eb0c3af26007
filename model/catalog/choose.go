package catalog

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"gavel/internal/machine"
	"gavel/model"
	"gavel/model/device"
)

func isAuto(choice string) bool { return choice == "" || choice == Auto }

// check refuses a misspelt choice before anything is fetched.
func (o Options) check() error {
	if o.StateCache < 0 {
		return errors.New("the state cache cannot be negative; 0 turns it off")
	}
	if err := device.CheckKernels(o.forDevice().Kernels); err != nil {
		return err
	}
	if err := device.CheckName(o.Device); err != nil && !isAuto(o.Device) {
		return err
	}
	if isAuto(o.Precision) {
		return nil
	}
	return device.Precision(o.Precision).Check()
}

func (o Options) forDevice() device.Options {
	options := device.Options{Plugin: o.PJRTPlugin, Threads: o.Threads, TF32: o.TF32, CacheDir: string(o.derived())}
	if !isAuto(o.Kernels) {
		options.Kernels = o.Kernels
	}
	return options
}

// engine is a device, and on cpu its set of kernels.
type engine struct {
	name string
	open func() (*device.Device, error)
}

// engines lists what the options allow, best first. What the user named is never replaced.
func (o Options) engines(accelerator string, kernelSets []string) (allowed []engine) {
	add := func(name string, settings device.Options) {
		allowed = append(allowed, engine{name, func() (*device.Device, error) { return device.Open(name, settings) }})
	}
	settings := o.forDevice()
	switch {
	case o.Device == device.CPU:
	case !isAuto(o.Device):
		add(o.Device, settings)
		return allowed
	case accelerator == "" && o.PJRTPlugin != "":
		o.logf("device cpu: no accelerator was found; the PJRT plugin is unused without --device xla")
	case accelerator == "":
		o.logf("device cpu: no accelerator was found")
	case device.Precision(o.Precision).Integer() || o.Threads > 0 || !isAuto(o.Kernels):
		o.logf("device cpu: %s has no int8 or int16, no number of threads and no choice of kernels", accelerator)
	default:
		add(accelerator, settings)
	}
	if o.SpareCore && o.Threads == 0 {
		settings.Threads = max(min(machine.ComputeThreads(), runtime.GOMAXPROCS(0)-1), 1)
	}
	if !isAuto(o.Kernels) || len(kernelSets) == 0 {
		add(device.CPU, settings)
		return allowed
	}
	for _, settings.Kernels = range slices.Backward(kernelSets) {
		add(device.CPU, settings)
	}
	return allowed
}

// unusableError is an engine that did not open, or failed its self-check.
type unusableError struct{ error }

func (e unusableError) Unwrap() error { return e.error }

// loadOnFirstUsable says why it passes over an engine.
func loadOnFirstUsable(ctx context.Context, found *located, options Options, engines []engine) (model.Model, error) {
	m, err := loadOn(ctx, found, options, engines[0])
	if _, unusable := errors.AsType[unusableError](err); !unusable || len(engines) == 1 || ctx.Err() != nil {
		return m, err
	}
	options.logf("%v; trying the next choice, on %s", err, engines[1].name)
	return loadOnFirstUsable(ctx, found, options, engines[1:])
}

func loadOn(ctx context.Context, found *located, options Options, e engine) (model.Model, error) {
	dev, err := e.open()
	if err != nil {
		return nil, unusableError{err}
	}
	m, err := (&loading{located: found, options: options, engine: e, device: dev}).load(ctx)
	if err != nil {
		dev.Close()
		return nil, fmt.Errorf("%s: %w", found.name, err)
	}
	return m, nil
}
