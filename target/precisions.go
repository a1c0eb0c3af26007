package target

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gavel/model/catalog"
	"gavel/model/device"
)

// ParseDrift returns the first spec as the reference and in each reduced precision, and then the others.
func (d Defaults) ParseDrift(specs, precisions []string, stderr io.Writer) ([]Target, error) {
	targets, err := d.parsePrecisions(specs[0], precisions, stderr)
	if err != nil {
		return nil, err
	}
	return d.parseAfter(targets, specs[1:], stderr)
}

func (d Defaults) parsePrecisions(spec string, precisions []string, stderr io.Writer) ([]Target, error) {
	given, err := d.parse(spec, stderr)
	switch {
	case err != nil:
		return nil, err
	case !given.IsLocal() && len(precisions) > 0:
		return nil, errors.New("--precisions applies to a model that drift serves itself; " +
			"with a URL first, name each other server by its URL")
	case !given.IsLocal():
		return []Target{given}, nil
	case strings.Contains(spec, ","):
		return nil, fmt.Errorf("the model takes no options; give them as flags, "+
			"or add NAME=%s,OPTION=VALUE as a further target", given.Source)
	case len(precisions) == 0:
		precisions = defaultPrecisions(d.Loading.options, stderr)
	}
	var targets []Target
	for _, precision := range append([]string{string(device.FP32)}, precisions...) {
		if err := device.Precision(precision).Check(); err != nil && precision != catalog.Auto {
			return nil, fmt.Errorf("--precisions: %w", err)
		}
		if slices.ContainsFunc(targets, func(t Target) bool { return t.Name == precision }) {
			continue
		}
		at := d
		at.Loading = d.Loading.at(precision)
		target, err := at.parse(spec, stderr)
		if err != nil {
			return nil, err
		}
		target.Name = precision
		targets = append(targets, target)
	}
	return targets, nil
}

// at returns the flags with another precision. The reference, fp32, may not round to TF32.
func (l *Loading) at(precision string) *Loading {
	values := l.changed()
	values["precision"] = precision
	if precision == string(device.FP32) {
		delete(values, "tf32")
	}
	return loadingWith(values)
}

func defaultPrecisions(options catalog.Options, stderr io.Writer) []string {
	hasCPUFlags := options.Threads > 0 || options.Kernels != catalog.Auto
	onCPU := options.Device == device.CPU ||
		options.Device == catalog.Auto && (hasCPUFlags || device.Accelerator() == "")
	if !onCPU {
		fmt.Fprintln(stderr, "int8 is left out, because only --device cpu has it")
		return []string{string(device.BF16), catalog.Auto}
	}
	return []string{string(device.BF16), string(device.Int8), catalog.Auto}
}
