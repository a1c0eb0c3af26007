package nn

import (
	"context"
	"io"

	"gavel/internal/progress"
	"gavel/model"
	"gavel/model/device"
	"gavel/weights"
)

// Target is where, and how, a model is loaded.
type Target struct {
	// Name is what requests will call the model.
	Name      string
	Device    *device.Device
	Precision device.Precision
	// Store, if set, keeps the weights that are slow to prepare.
	Store Store
	// Progress, if set, gets progress bars.
	Progress io.Writer
	// CompileOnDemand leaves each graph to be compiled by its first request.
	CompileOnDemand bool
}

// Passes are what a family runs to get a model ready.
type Passes struct {
	// Sample takes ordinary text, with no padding, through every stage once. int8
	// is calibrated on it.
	Sample func(*Pass)
	// First is a small pass through every stage, which moves the weights to the device.
	First func(*Pass)
	// Ahead have their graphs compiled.
	Ahead []func(*Pass)
}

// Prepare gets the loader's weights ready on the device.
func (t Target) Prepare(ctx context.Context, loader *Loader, passes Passes) error {
	ahead, loading := passes.Ahead, progress.Steps(t.Progress, "loading weights", loader.stages)
	err := Compute(ctx, t.Device, func(p *Pass) {
		p.onLoad = func() { loading.Add(1) }
		loader.calibrate(p, passes.Sample)
		passes.First(p)
	}, nil)
	loading.Done()
	if err != nil || t.CompileOnDemand || len(ahead) == 0 {
		return err
	}
	compiling := progress.Steps(t.Progress, "compiling shapes", len(ahead))
	defer compiling.Done()
	for _, work := range ahead {
		pass := &Pass{ctx: ctx, device: t.Device, dry: !t.Device.CompilesAtFirstRun()}
		if err := t.Device.Do(ctx, func() error { return pass.do(work) }, nil); err != nil {
			return err
		}
		compiling.Add(1)
	}
	return nil
}

// Info describes a model of a family, loaded from source onto the target.
func (t Target) Info(family string, source weights.Source) model.Info {
	return model.Info{
		Name: t.Name, Family: family, Source: source.String(), Revision: source.Revision(),
		Device: t.Device.Name(), Precision: string(t.Precision),
	}
}
