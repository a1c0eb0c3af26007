package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gavel/internal/machine"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/family"
	"gavel/model/nn"
	"gavel/model/parity/selfcheck"
	"gavel/weights/prepared"
)

// smallModel is the number of weights below which neither a lower precision nor
// a cache on disk saves anything.
const smallModel = 10_000_000

// loading is one call of Open, from the point where the device is chosen.
type loading struct {
	*located
	options Options
	engine  engine
	device  *device.Device
	memory  memoryBudget
	content *prepared.Content
	cache   *prepared.Cache // nil if there is none
	// passed has the precisions whose self-check has passed.
	passed []device.Precision
}

func (l *loading) load(ctx context.Context) (model.Model, error) {
	l.memory = memoryBudget{l.MatrixValues(), l.device.FreeMemory(), l.OtherBytes(l.device.GraphMode())}
	precision := device.Precision(l.options.Precision)
	if isAuto(l.options.Precision) {
		precision = l.memory.reference(l.device.Precisions())
	}
	if err := l.device.Check(precision); err != nil {
		return nil, err
	}
	if warning := l.device.Warning(); warning != "" {
		l.options.logf("warning: %s", warning)
	}
	stateCache := min(l.options.StateCache, l.OtherBytes(false))
	if err := l.memory.check(precision, l.device.Precisions(), stateCache); err != nil {
		return nil, err
	}
	paths, err := download(ctx, l.Files(), l.options)
	if err != nil {
		return nil, err
	}
	l.content, err = prepared.Identify(ctx, string(l.options.derived()), paths)
	if err != nil {
		return nil, err
	}
	l.openCache()

	if isAuto(l.options.Precision) && l.MatrixValues() >= smallModel && !l.options.TF32 {
		precision, err = l.autoPrecision(ctx, precision)
		if err != nil {
			return nil, err
		}
	}
	if err := l.selfCheck(ctx, precision); err != nil {
		return nil, err
	}
	if isAuto(l.options.Device) && l.device.Name() != device.CPU {
		l.options.logf("device %s: it passed its self-check in %s", l.device.Name(), precision)
	}
	defer machine.ReturnFreeMemory() // the copies that loading went through
	m, err := l.Load(ctx, l.target(l.device, precision))
	if err != nil {
		return nil, err
	}
	if err := l.content.Check(ctx); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return &opened{m, l.device, l.content.Fingerprint(), l.cache}, nil
}

// selfCheck holds the device to the recorded answers of the family's tiny models.
func (l *loading) selfCheck(ctx context.Context, precision device.Precision) error {
	if slices.Contains(l.passed, precision) {
		return nil
	}
	err := selfcheck.BeforeServing(ctx, l.device, precision, family.Named(l.family))
	if err == nil {
		l.passed = append(l.passed, precision)
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, selfcheck.ErrNoFolder) {
		return err
	}
	return unusableError{fmt.Errorf("device %s (%s) failed its self-check in %s: %w",
		l.device.Name(), l.device.Description(), precision, err)}
}

func (l *loading) target(dev *device.Device, precision device.Precision) nn.Target {
	target := nn.Target{
		Name: l.name, Device: dev, Precision: precision,
		Progress: l.options.Log, CompileOnDemand: l.options.CompileOnDemand,
	}
	if l.cache != nil {
		target.Store = l.cache
	}
	return target
}

func (l *loading) openCache() {
	if l.options.CacheDir == Off || l.MatrixValues() < smallModel {
		return
	}
	warn := func(err error) {
		l.options.logf("warning: nothing can be cached (%v), so every start will be slow; set --cache-dir", err)
	}
	root := string(l.options.derived())
	if root == "" {
		warn(errors.New("the user has no cache folder"))
		return
	}
	l.cache = l.content.OpenCache(root, l.source.String(), l.source.Revision(), nn.Recipe, warn)
}
