// Package selfcheck tries a device on the tiny models that the binary carries.
package selfcheck

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"gavel/internal/parity"
	"gavel/internal/tiny"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/kev"
	"gavel/model/laya"
	"gavel/model/nn"
	"gavel/weights"
)

// Run answers recorded requests with a tiny Laya and a tiny Kev, and fails if
// either is beyond the precision's tolerance. It returns the largest difference
// of a probability. The models' weights stay on the device until it is closed.
func Run(ctx context.Context, dev *device.Device, precision device.Precision) (largestMove float64, err error) {
	dir, err := os.MkdirTemp("", "gavel-selfcheck-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if err := tiny.Unpack(dir); err != nil {
		return 0, err
	}
	target := nn.Target{Device: dev, Precision: precision, CompileOnDemand: true}
	for _, name := range []string{tiny.Laya[0], tiny.Kev[0]} {
		move, err := check(ctx, filepath.Join(dir, name), target)
		largestMove = max(largestMove, move)
		if err != nil {
			return largestMove, fmt.Errorf("the tiny model %s: %w", name, err)
		}
	}
	return largestMove, nil
}

func check(ctx context.Context, dir string, target nn.Target) (float64, error) {
	cases, err := parity.Read(filepath.Join(dir, tiny.Expected))
	if err != nil {
		return 0, err
	}
	m, err := load(ctx, dir, target)
	if err != nil {
		return 0, err
	}
	defer m.Close()
	report, err := parity.Compare(ctx, m, sample(cases))
	if err == nil {
		err = report.Within(parity.ToleranceFor(m.Info().Family, target.Precision))
	}
	return report.LargestMove, err
}

// sample takes few cases, since each new shape is compiled: the first, the one
// with the most questions, and the first that is some hundreds of tokens long.
func sample(cases []parity.Case) []parity.Case {
	var widest, long parity.Case
	for _, c := range parity.Select(cases, parity.WithoutDateFacts) {
		if len(c.Rows) > len(widest.Rows) {
			widest = c
		}
		if long.Rows == nil && len(c.Rows) == 1 && 200 < c.InputTokens && c.InputTokens < 1000 {
			long = c
		}
	}
	return []parity.Case{cases[0], widest, long}
}

func load(ctx context.Context, dir string, target nn.Target) (model.Model, error) {
	if filepath.Base(dir) == tiny.Laya[0] {
		checkpoint, err := laya.Inspect(ctx, weights.Folder(dir))
		if err != nil {
			return nil, err
		}
		return checkpoint.Load(ctx, target)
	}
	checkpoint, err := kev.Inspect(ctx, weights.Folder(dir), kev.Options{})
	if err != nil {
		return nil, err
	}
	return checkpoint.Load(ctx, target)
}
