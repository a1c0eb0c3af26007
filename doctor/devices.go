package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gavel/doctor/devicecheck"
	"gavel/model/device"
)

// gpuVendors has the maker of the GPU that each device needs, if any.
var gpuVendors = map[string]string{device.CUDA: "NVIDIA", device.Metal: "Apple"}

// examine reports on one device. It fails only if interrupted.
func (d *doctor) examine(ctx context.Context, name string) error {
	job := probeJob{Device: name, Plugin: d.pluginFor(name), Kernels: d.Kernels, Precision: device.FP32}
	named := name == d.Device || job.Plugin != ""
	if vendor, needsGPU := gpuVendors[name]; needsGPU && name != d.accelerator && !named {
		d.row(name, "absent: no %s GPU was found", vendor)
		return nil
	}
	found := d.probe(ctx, job)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case found.Absent != "":
		d.reportAbsent(name, found.Absent, named || name == device.CPU)
		return nil
	case found.Description == "":
		d.row(name, "FAILED to open: %s", found.Failure)
		d.failed = append(d.failed, name)
		d.advise("Do not use %s, which fails as it starts: "+
			"reinstall its plugin or driver, or pass another --device.", name)
		return nil
	}
	d.row(name, "%s", found.Description)
	if found.Warning != "" {
		d.advise("For speed: %s.", found.Warning)
	}
	return d.examinePrecisions(ctx, job, found)
}

// reportAbsent counts the absence of a required device as a failure.
func (d *doctor) reportAbsent(name, reason string, required bool) {
	// The device's own error points to this command.
	reason = strings.Replace(reason, " (`gavel doctor` says more)", "", 1)
	d.row(name, "absent: %s", reason)
	if required {
		d.failed = append(d.failed, name)
	}
	if required || name == d.accelerator {
		reason, _, _ = strings.Cut(reason, beforeLog)
		d.advise("To use %s: %s.", name, strings.TrimSuffix(reason, "."))
	}
}

// examinePrecisions runs the self-check in each precision of a device. That in fp32 has run.
func (d *doctor) examinePrecisions(ctx context.Context, job probeJob, inFP32 finding) error {
	allPassed := true
	for _, precision := range inFP32.Precisions {
		if d.Check != nil && !d.Check.Selects(precision) {
			continue
		}
		found := inFP32
		if precision != device.FP32 {
			job.Precision = precision
			found = d.probe(ctx, job)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failure := found.Absent + found.Failure
		// Unless they are asked for, the precisions that auto never takes are not measured.
		if d.Check != nil || slices.Contains(inFP32.AutoPrecisions, precision) {
			d.selfChecks[job.Device] = append(d.selfChecks[job.Device],
				devicecheck.SelfCheck{Precision: precision, LargestMove: found.LargestMove, Failure: failure})
		}
		if failure == "" {
			d.row("", "%s  ok, probabilities within %.1e of the recorded ones", precision, found.LargestMove)
			continue
		}
		allPassed = false
		d.row("", "%s  FAILED: %s", precision, failure)
		d.failed = append(d.failed, fmt.Sprintf("%s in %s", job.Device, precision))
		d.advise("Do not use --device %s with --precision %s, and report this output as a bug.", job.Device, precision)
	}
	if allPassed {
		d.passed = append(d.passed, job.Device)
	}
	if d.Check == nil {
		d.row("", "%s", describeAuto(inFP32.AutoPrecisions))
	}
	return nil
}

// describeAuto says what --precision auto, the default, does with a device's candidates.
func describeAuto(candidates []device.Precision) string {
	var names []string
	for _, precision := range candidates {
		names = append(names, string(precision))
	}
	list := strings.Join(names, ", ")
	if len(names) == 1 {
		return "by default a model runs in " + list
	}
	return "by default a model runs in the first of these that is faithful on its weights: " + list
}
