// Package doctor describes the machine, and checks that its devices answer rightly.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gavel/doctor/devicecheck"
	"gavel/internal/plain"
	"gavel/model/catalog"
	"gavel/model/device"
	"gavel/model/device/pjrt"
)

// pluginKinds has the plugin that each device needs, if any.
var pluginKinds = map[string]pjrt.Kind{device.XLA: pjrt.CPU, device.CUDA: pjrt.CUDA}

// Options says what to check.
type Options struct {
	// Device is the one to check, or auto for all. Plugin may be empty.
	Device, Plugin string
	// Kernels holds the cpu device to a set of them. Empty means the best.
	Kernels string
	// Measure also times the cpu device against the cores' peak.
	Measure bool
	// Check, if set, is run on the named device in place of that.
	Check *devicecheck.Options
}

// doctor examines the machine, and prints as it goes.
type doctor struct {
	out, log io.Writer
	version  string
	Options
	// pluginKind is the kind of the given plugin.
	pluginKind  pjrt.Kind
	accelerator string
	probe       func(ctx context.Context, c check) finding

	// sound has the devices that passed in every precision, and failed what did not.
	sound, failed []string
	advice        []string
	// selfChecks has the results that a device check records.
	selfChecks []devicecheck.SelfCheck
}

// Run prints the report. It fails if a check does, or if what was named is unusable.
func Run(ctx context.Context, out, log io.Writer, version string, options Options) error {
	d := &doctor{out: out, log: log, version: version, Options: options, accelerator: device.Accelerator(), probe: probe}
	return d.run(ctx)
}

func (d *doctor) run(ctx context.Context) (err error) {
	names := []string{device.CPU, device.XLA, device.CUDA, device.Metal}
	if d.Device != catalog.Auto {
		if err := device.CheckName(d.Device); err != nil {
			return err
		}
		names = []string{d.Device}
	}
	if d.Plugin != "" {
		if d.pluginKind, err = pjrt.KindOf(d.Plugin); err != nil {
			return fmt.Errorf("the plugin %s cannot be used: %w; correct --pjrt-plugin, or drop it", d.Plugin, err)
		}
	}
	if err := device.CheckKernels(d.Kernels); err != nil {
		return err
	}
	if d.Check != nil {
		if err := d.checkCheck(); err != nil {
			return err
		}
	}
	d.describeMachine()
	d.describePlugins()
	d.heading("Devices")
	for _, name := range names {
		if err := d.examine(ctx, name); err != nil {
			return err
		}
	}
	if d.Check != nil {
		if err := d.checkDevice(ctx); err != nil {
			return err
		}
	} else if d.Measure {
		if err := d.measure(ctx, largeEncoder); err != nil {
			return err
		}
	}
	d.conclude()
	if len(d.failed) > 0 {
		return fmt.Errorf("%s failed; the report says why, and what to do next", strings.Join(d.failed, ", "))
	}
	return nil
}

func (d *doctor) checkCheck() error {
	if d.Device == catalog.Auto {
		return errors.New("the seeded shapes run on one device: name it with --device")
	}
	if d.Plugin != "" && d.pluginFor(d.Device) == "" {
		return fmt.Errorf("device %s takes no plugin: drop --pjrt-plugin", d.Device)
	}
	return d.Check.Check(d.Device)
}

// checkDevice does nothing if the device did not open.
func (d *doctor) checkDevice(ctx context.Context) error {
	if len(d.selfChecks) == 0 {
		return nil
	}
	subject := devicecheck.Subject{Device: d.Device, Plugin: d.Plugin, SelfChecks: d.selfChecks}
	if d.Device == device.CPU {
		subject.Kernels = d.Kernels
	}
	d.heading("Seeded shapes")
	return devicecheck.Run(ctx, subject, *d.Check, d.version, d.out, d.log)
}

// pluginFor is the given plugin, if that is meant for the device.
func (d *doctor) pluginFor(name string) string {
	if kind, needed := pluginKinds[name]; needed && (name == d.Device || kind == d.pluginKind) {
		return d.Plugin
	}
	return ""
}

// examine checks a device in each precision. It fails only if interrupted.
func (d *doctor) examine(ctx context.Context, name string) error {
	plugin := d.pluginFor(name)
	named := name == d.Device || plugin != ""
	if hardware := map[string]string{device.CUDA: "NVIDIA", device.Metal: "Apple"}[name]; hardware != "" && name != d.accelerator && !named {
		d.row(name, "absent: no %s GPU was found", hardware)
		return nil
	}
	probe := func(precision device.Precision) finding {
		return d.probe(ctx, check{name, plugin, d.Kernels, precision})
	}
	first := probe(device.FP32)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case first.Absent != "":
		// The device's own error points to this command.
		first.Absent = strings.Replace(first.Absent, " (`gavel doctor` says more)", "", 1)
		d.row(name, "absent: %s", first.Absent)
		if named || name == device.CPU {
			d.failed = append(d.failed, name)
		}
		if named || name == device.CPU || name == d.accelerator {
			d.advise("To use %s: %s.", name, strings.TrimSuffix(first.Absent, "."))
		}
		return nil
	case first.Description == "":
		d.row(name, "FAILED to open: %s", first.Failure)
		d.failed = append(d.failed, name)
		d.advise("Do not use %s, which fails as it starts: reinstall its plugin or driver, or pass another --device.", name)
		return nil
	}
	d.row(name, "%s", first.Description)
	if first.Warning != "" {
		d.advise("For speed: %s.", first.Warning)
	}
	failedBefore := len(d.failed)
	for _, precision := range first.Precisions {
		if d.Check != nil && !d.Check.Selects(precision) {
			continue
		}
		found := first
		if precision != device.FP32 {
			if found = probe(precision); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		problem := found.Absent + found.Failure
		d.selfChecks = append(d.selfChecks, devicecheck.SelfCheck{Precision: precision, LargestMove: found.LargestMove, Failure: problem})
		if problem != "" {
			d.row("", "%s  FAILED: %s", precision, problem)
			d.failed = append(d.failed, fmt.Sprintf("%s in %s", name, precision))
			d.advise("Do not use --device %s with --precision %s, and report this output as a bug.", name, precision)
		} else {
			d.row("", "%s  ok, probabilities within %.1e of the recorded ones", precision, found.LargestMove)
		}
	}
	if len(d.failed) == failedBefore {
		d.sound = append(d.sound, name)
	}
	return nil
}

func (d *doctor) conclude() {
	// XLA on the CPU is suggested only when it is all that was checked.
	for _, name := range []string{d.accelerator, device.CPU, d.Device} {
		if slices.Contains(d.sound, name) {
			command := "gavel serve --device " + name
			if plugin := d.pluginFor(name); plugin != "" {
				command += fmt.Sprintf(" --pjrt-plugin %q", plugin)
			}
			d.advise("%s is ready: run `%s`.", name, command)
			break
		}
	}
	if d.Measure && d.Check == nil && slices.Contains(d.sound, d.accelerator) {
		d.advise("Those times are cpu's. For %s, run `gavel doctor --device %[1]s --measure`.", d.accelerator)
	}
	d.heading("Next")
	for _, line := range d.advice {
		fmt.Fprintf(d.out, "  %s\n", plain.Line(line))
	}
}

func (d *doctor) advise(format string, args ...any) {
	d.advice = append(d.advice, fmt.Sprintf(format, args...))
}

func (d *doctor) heading(title string) { fmt.Fprintln(d.out, title) }

func (d *doctor) row(label, format string, args ...any) {
	fmt.Fprintf(d.out, "  %-9s %s\n", label, plain.Line(fmt.Sprintf(format, args...)))
}
