// Package selfcheck tries a device on the tiny models that the binary carries.
package selfcheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gavel/model/device"
	"gavel/model/family"
	"gavel/model/nn"
	"gavel/model/parity"
	"gavel/weights"
)

// ErrNoFolder is a self-check that could not start, through no fault of the device.
var ErrNoFolder = errors.New("the self-check needs 3 MB in a folder that it can write; set TMPDIR")

// Run answers recorded requests with each family's tiny models, and fails if
// one is beyond the precision's tolerance. It returns the largest difference
// of a probability. The models' weights stay on the device until it is closed.
func Run(ctx context.Context, dev *device.Device, precision device.Precision) (largestMove float64, err error) {
	for _, kind := range family.All() {
		for _, tiny := range kind.Tiny {
			move, err := check(ctx, dev, precision, kind, tiny)
			largestMove = max(largestMove, move)
			if err != nil {
				return largestMove, fmt.Errorf("the tiny model %s: %w", tiny.Name, err)
			}
		}
	}
	return largestMove, nil
}

// BeforeServing is Run for one family. On the CPU its first tiny model reaches all the
// kernels that the others do, and the rest would only delay each start.
func BeforeServing(ctx context.Context, dev *device.Device, precision device.Precision, kind family.Family) error {
	for _, tiny := range kind.Tiny {
		_, err := check(ctx, dev, precision, kind, tiny)
		if err != nil {
			return fmt.Errorf("the tiny model %s: %w", tiny.Name, err)
		}
		if !dev.GraphMode() {
			break
		}
	}
	return nil
}

func check(
	ctx context.Context, dev *device.Device, precision device.Precision, kind family.Family, tiny fs.FS,
) (largestMove float64, err error) {
	dir, err := unpack(tiny)
	defer os.RemoveAll(dir)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrNoFolder, err)
	}
	cases, err := parity.Read(filepath.Join(dir, parity.Expected))
	if err != nil {
		return 0, err
	}
	checkpoint, err := kind.Inspect(ctx, weights.Folder(dir), family.Options{})
	if err != nil {
		return 0, err
	}
	m, err := checkpoint.Load(ctx, nn.Target{Device: dev, Precision: precision, CompileOnDemand: true})
	if err != nil {
		return 0, err
	}
	defer m.Close()
	report, err := parity.Compare(ctx, m, sample(cases))
	if err == nil {
		err = report.Within(parity.ToleranceFor(m.Info().Family, precision))
	}
	return report.LargestMove, err
}

// unpack writes a checkpoint to files, since weights are mapped.
func unpack(tiny fs.FS) (dir string, err error) {
	const pattern = "gavel-selfcheck-"
	dir, err = os.MkdirTemp("", pattern)
	if err != nil {
		// A container with a read-only root still has this one.
		dir, _ = os.MkdirTemp("/dev/shm", pattern)
	}
	if dir == "" {
		return "", err
	}
	return dir, os.CopyFS(dir, tiny)
}

// sample takes few cases, since each new shape is compiled: the first, the one
// with the most questions on a whole state, and the first that is some hundreds of tokens long.
func sample(cases []parity.Case) []parity.Case {
	var widest, long parity.Case
	for _, c := range parity.Select(cases, parity.WithoutDateFacts) {
		if len(c.Answers) > len(widest.Answers) && c.StateTokensDropped == 0 {
			widest = c
		}
		if long.Rows == nil && len(c.Rows) == 1 && 200 < c.InputTokens && c.InputTokens < 1000 {
			long = c
		}
	}
	return []parity.Case{cases[0], widest, long}
}
