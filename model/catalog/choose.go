package catalog

import (
	"context"
	"errors"
	"fmt"

	"gavel/model/device"
	"gavel/model/family"
	"gavel/model/parity/selfcheck"
)

func isAuto(choice string) bool { return choice == "" || choice == Auto }

// check refuses a misspelt choice before anything is fetched.
func (o Options) check() error {
	if o.StateCache < 0 {
		return errors.New("the state cache cannot be negative; 0 turns it off")
	}
	err := device.CheckKernels(o.forDevice().Kernels)
	if err == nil && !isAuto(o.Device) {
		err = device.CheckName(o.Device)
	}
	if err == nil && !isAuto(o.Precision) {
		err = device.Precision(o.Precision).Check()
	}
	return err
}

func (o Options) forDevice() device.Options {
	options := device.Options{Plugin: o.PJRTPlugin, Threads: o.Threads, TF32: o.TF32, CacheDir: string(o.derived())}
	if !isAuto(o.Kernels) {
		options.Kernels = o.Kernels
	}
	return options
}

func chooseDevice(ctx context.Context, options Options, familyName string) (*device.Device, error) {
	settings := options.forDevice()
	if !isAuto(options.Device) {
		return device.Open(options.Device, settings)
	}
	name, reason := autoDevice(ctx, options, familyName, device.Accelerator(), func(name string) (*device.Device, error) {
		return device.Open(name, settings)
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	options.logf("device %s: %s", name, reason)
	return device.Open(name, settings)
}

// autoDevice takes the machine's accelerator, if it has one and that gives the
// right answers for the family.
func autoDevice(ctx context.Context, options Options, familyName, accelerator string, open func(name string) (*device.Device, error)) (name, reason string) {
	switch {
	case accelerator == "" && options.PJRTPlugin != "":
		return device.CPU, "no accelerator was found; the PJRT plugin is unused without --device xla"
	case accelerator == "":
		return device.CPU, "no accelerator was found"
	case device.Precision(options.Precision).Integer() || options.Threads > 0 || !isAuto(options.Kernels):
		return device.CPU, fmt.Sprintf("%s has no int8 or int16, no number of threads and no choice of kernels", accelerator)
	}
	dev, err := open(accelerator)
	if err != nil {
		return device.CPU, fmt.Sprintf("the accelerator did not open: %v", err)
	}
	defer dev.Close()
	// Under auto, the probe goes on to compare the lower precisions with this one.
	precision := device.FP32
	if !isAuto(options.Precision) {
		precision = device.Precision(options.Precision)
	}
	if _, err := selfcheck.RunFamily(ctx, dev, precision, family.Named(familyName)); err != nil {
		return device.CPU, fmt.Sprintf("%s failed its self-check in %s: %v", accelerator, precision, err)
	}
	return accelerator, fmt.Sprintf("it passed its self-check in %s", precision)
}
