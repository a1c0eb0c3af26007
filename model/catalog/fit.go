package catalog

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gavel/internal/machine"
	"gavel/model/device"
	"gavel/weights"
)

// memoryNeeded estimates a model's peak: its matrices, and a sixteenth more for
// the layer being loaded and for ordinary requests.
func memoryNeeded(matrixValues int64, precision device.Precision) int64 {
	const runtime = 128 << 20
	matrices := matrixValues * precision.Bytes()
	if precision == device.Int8 {
		matrices += matrixValues / 8 // its scales and outlier channels
	}
	return matrices + matrices/16 + runtime
}

// memoryBudget is what a model needs of a device's memory.
type memoryBudget struct {
	matrixValues int64
	// free is 0 if it is not known.
	free int64
	// other is [family.Checkpoint.OtherBytes].
	other int64
}

func (r memoryBudget) needed(precision device.Precision) int64 {
	return memoryNeeded(r.matrixValues, precision) + r.other
}

func (r memoryBudget) fits(precision device.Precision) bool {
	return r.free == 0 || r.needed(precision) <= r.free
}

// reference is the precision that auto trusts unmeasured: fp32 if it fits, and else the
// most exact one of half its size that cannot overflow.
func (r memoryBudget) reference(offered []device.Precision) device.Precision {
	switch {
	case r.fits(device.FP32):
		return device.FP32
	case slices.Contains(offered, device.Int16):
		return device.Int16
	default:
		return device.BF16
	}
}

func describeMemory(matrixValues int64) string {
	var sizes []string
	for _, precision := range []device.Precision{device.FP32, device.BF16, device.Int8} {
		sizes = append(sizes, fmt.Sprintf("%s in %s", machine.Size(memoryNeeded(matrixValues, precision)), precision))
	}
	return strings.Join(sizes, ", ")
}

// check refuses a precision that will not fit.
func (r memoryBudget) check(precision device.Precision, offered []device.Precision, stateCache int64) error {
	if r.fits(precision) {
		return nil
	}
	remedy := "no precision would fit, so free some memory or choose a smaller model"
	for _, smaller := range []device.Precision{device.Int8, r.reference(offered)} {
		if r.fits(smaller) && slices.Contains(offered, smaller) {
			remedy = fmt.Sprintf("--precision %s would fit, in about %s", smaller, machine.Size(r.needed(smaller)))
		}
	}
	if stateCache > 0 && r.needed(precision)-stateCache <= r.free {
		remedy = fmt.Sprintf("the state cache is %s of that, and a smaller --state-cache would fit",
			machine.Size(stateCache))
	}
	return fmt.Errorf("%s needs about %s of memory, and %s is free; %s",
		precision, machine.Size(r.needed(precision)), machine.Size(r.free), remedy)
}

// download fetches the files, once it knows that all of them fit the disk, and
// returns their paths.
func download(ctx context.Context, files []weights.File, options Options) ([]string, error) {
	var missing int64
	for _, file := range files {
		size, local, err := file.Source.Stat(ctx, file.Name)
		if err != nil {
			return nil, err
		}
		if !local {
			missing += size
		}
	}
	if missing > 0 {
		cache := weights.CacheDir()
		if free, err := machine.FreeDisk(cache); err == nil && free < missing {
			return nil, fmt.Errorf("the download needs %s, and %s has %s free; "+
				"make room, or set HF_HOME to a larger disk",
				machine.Size(missing), cache, machine.Size(free))
		}
		options.logf("downloading %s to %s", machine.Size(missing), cache)
	}
	paths := make([]string, len(files))
	for i, file := range files {
		var err error
		paths[i], err = file.Source.Fetch(ctx, file.Name)
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// checkWhole finds the weights that are cut short, without reading them.
func checkWhole(paths []string) error {
	for _, path := range paths {
		if filepath.Ext(path) != ".safetensors" {
			continue
		}
		tensors, err := weights.OpenSafetensors(path)
		if err != nil {
			return err
		}
		_ = tensors.Close()
	}
	return nil
}
