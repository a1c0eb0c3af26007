// Package doctor describes the machine, and checks that its devices answer rightly.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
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
	// Measure also times the cpu device, and runs the seeded shapes on the best device that works.
	Measure bool
	// Check, if set, runs the seeded shapes on the named device in place of Measure.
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
	probe       func(ctx context.Context, job probeJob) finding

	// passed has the devices that passed in every precision. failed has the
	// devices and precisions that did not.
	passed, failed []string
	advice         []string
	// selfChecks has, by device, the results that a device check records.
	selfChecks map[string][]devicecheck.SelfCheck
}

// Run prints the report. It fails if a check does, or if what was named is unusable.
func Run(ctx context.Context, out, log io.Writer, version string, options Options) error {
	d := &doctor{
		out: out, log: log, version: version, Options: options, accelerator: device.Accelerator(), probe: probe,
	}
	return d.run(ctx)
}

func (d *doctor) run(ctx context.Context) error {
	if err := d.validate(); err != nil {
		return err
	}
	names := []string{device.CPU, device.XLA, device.CUDA, device.Metal}
	if d.Device != catalog.Auto {
		names = []string{d.Device}
	}
	d.selfChecks = map[string][]devicecheck.SelfCheck{}
	d.describeMachine()
	d.describePlugins()
	d.heading("Devices")
	for _, name := range names {
		if err := d.examine(ctx, name); err != nil {
			return err
		}
	}
	if d.Measure && d.Check == nil && slices.Contains(d.passed, device.CPU) {
		if err := d.measure(ctx, largeEncoder); err != nil {
			return err
		}
	}
	table, err := d.runSeededShapes(ctx)
	if err == nil {
		d.conclude()
	}
	if table != "" {
		fmt.Fprintf(d.out, "For a bug report\n\n%s", table)
	}
	if err != nil {
		return err
	}
	if len(d.failed) > 0 {
		return fmt.Errorf("%s failed; the report says why, and what to do next", strings.Join(d.failed, ", "))
	}
	return nil
}

// validate refuses bad options before anything is printed, and sets pluginKind.
func (d *doctor) validate() error {
	if d.Device != catalog.Auto {
		if err := device.CheckName(d.Device); err != nil {
			return err
		}
	}
	if d.Plugin != "" {
		kind, err := pjrt.KindOf(d.Plugin)
		if err != nil {
			return fmt.Errorf("the plugin %s cannot be used: %w; correct --pjrt-plugin, or drop it", d.Plugin, err)
		}
		d.pluginKind = kind
	}
	if err := device.CheckKernels(d.Kernels); err != nil {
		return err
	}
	switch {
	case d.Check == nil:
		return nil
	case d.Device == catalog.Auto:
		return errors.New("the seeded shapes run on one device: name it with --device")
	case d.Plugin != "" && d.pluginFor(d.Device) == "":
		return fmt.Errorf("device %s takes no plugin: drop --pjrt-plugin", d.Device)
	}
	return d.Check.Validate(d.Device)
}

// runSeededShapes returns their table. It does nothing if the device did not open.
func (d *doctor) runSeededShapes(ctx context.Context) (string, error) {
	name, options := d.measured()
	if options == nil || len(d.selfChecks[name]) == 0 {
		return "", nil
	}
	subject := devicecheck.Subject{Device: name, Plugin: d.pluginFor(name), SelfChecks: d.selfChecks[name]}
	if name == device.CPU {
		subject.Kernels = d.Kernels
	}
	d.heading("Seeded shapes on " + name)
	return devicecheck.Run(ctx, subject, *options, d.version, d.out, d.log)
}

// measured chooses the device and the seeded shapes, if any. What nobody named writes no file.
func (d *doctor) measured() (string, *devicecheck.Options) {
	if d.Check != nil || !d.Measure {
		return d.Device, d.Check
	}
	options := devicecheck.Defaults()
	options.Out = os.DevNull
	if len(d.selfChecks[d.accelerator]) > 0 {
		return d.accelerator, &options
	}
	// A CPU would take hours over the defaults.
	options.Shapes, options.Repeats, options.Compared = []string{"laya"}, 3, 1
	return device.CPU, &options
}

// pluginFor is the given plugin, if that is meant for the device.
func (d *doctor) pluginFor(name string) string {
	if kind, needed := pluginKinds[name]; needed && (name == d.Device || kind == d.pluginKind) {
		return d.Plugin
	}
	return ""
}

func (d *doctor) conclude() {
	// XLA on the CPU is suggested only when it is all that was checked.
	for _, name := range []string{d.accelerator, device.CPU, d.Device} {
		if slices.Contains(d.passed, name) {
			command := "gavel serve --device " + name
			if plugin := d.pluginFor(name); plugin != "" {
				command += fmt.Sprintf(" --pjrt-plugin %q", plugin)
			}
			d.advise("%s is ready: run `%s`.", name, command)
			break
		}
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
