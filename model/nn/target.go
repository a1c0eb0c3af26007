package nn

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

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
	// OneShape compiles only the longest of the early shapes, and pads what it can to that.
	OneShape bool
}

// Passes are what a family runs to get a model ready.
type Passes struct {
	// Sample takes ordinary text, with no padding, through every stage once. int8
	// is calibrated on it.
	Sample func(*Pass)
	// First is a small pass through every stage, which moves the weights to the device.
	First func(*Pass)
	// Shapes, if set, get their graphs compiled.
	Shapes *Shapes
}

// Prepare gets the loader's weights ready on the device, and meanwhile compiles the
// early shapes.
func (t Target) Prepare(ctx context.Context, loader *Loader, passes Passes) error {
	shapes := passes.Shapes
	if shapes == nil {
		shapes = t.Shapes(nil, nil, nil)
	}
	var compilers errgroup.Group
	compiled := make(chan struct{}, len(shapes.early))
	for _, shape := range shapes.early {
		compilers.Go(func() error {
			defer func() { compiled <- struct{}{} }()
			return shapes.compile(ctx, shape)
		})
	}
	loading := progress.Steps(t.Progress, "loading weights", loader.stages)
	err := Compute(ctx, t.Device, func(p *Pass) {
		p.onLoad = func() { loading.Add(1) }
		loader.calibrate(p, passes.Sample)
		passes.First(p)
	}, nil)
	loading.Done()
	if len(shapes.early) == 0 {
		return err
	}
	compiling := progress.Steps(t.Progress, "compiling shapes", len(shapes.early))
	for range shapes.early {
		<-compiled
		compiling.Add(1)
	}
	compiling.Done()
	if err := cmp.Or(err, compilers.Wait()); err != nil {
		return err
	}
	// A first execution starts the device's libraries, and shows whether it works.
	if err := Compute(ctx, t.Device, func(p *Pass) { shapes.pass(p, shapes.early[0]) }, nil); err != nil {
		return err
	}
	shapes.start()
	return nil
}

// Info describes a model of a family, loaded from source onto the target.
func (t Target) Info(family string, source weights.Source) model.Info {
	return model.Info{
		Name: t.Name, Family: family, Source: source.String(), Revision: source.Revision(),
		Device: t.Device.Name(), Precision: string(t.Precision),
	}
}
