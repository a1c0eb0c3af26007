package device

import (
	"context"
	"fmt"
	"regexp"

	"gavel/model/queueing"
)

// Do runs pass once the device is free. If the device runs out of memory, Do
// calls dropCaches and tries once more.
func (d *Device) Do(ctx context.Context, pass func() error, dropCaches func()) error {
	select {
	case d.lock <- struct{}{}:
		defer func() { <-d.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if d.closed {
		return d.errClosed()
	}
	if d.name == Metal {
		pass = onOneThread(pass)
	}
	err := pass()
	if !isOutOfMemory(err) {
		return err
	}
	if dropCaches != nil {
		dropCaches()
	}
	if d.name == Metal {
		clearMLXCache()
	}
	err = pass()
	if isOutOfMemory(err) {
		return fmt.Errorf("device %s ran out of memory, even with its caches dropped; "+
			"send shorter input or use a lower precision: %w", d.name, err)
	}
	return err
}

// outOfMemory is how XLA, CUDA, Metal and MLX say it. Their errors carry no type.
var outOfMemory = regexp.MustCompile(
	`(?i)resource_exhausted|out.of.memory|insufficient memory|metal::malloc|unable to allocate`)

func isOutOfMemory(err error) bool { return err != nil && outOfMemory.MatchString(err.Error()) }

// PreemptionPoint is called by a pass before each execution. The pass stops there if its
// clients have left, and other passes run there if its queue wants them first.
func (d *Device) PreemptionPoint(ctx context.Context) error {
	yield := queueing.Preemption(ctx)
	if yield == nil {
		return ctx.Err()
	}
	wait := func() {
		<-d.lock
		yield()
		d.lock <- struct{}{} // Even a pass that ends here needs the device, to free its arrays.
	}
	if d.name == Metal {
		offThread(wait)
	} else {
		wait()
	}
	if d.closed {
		return d.errClosed()
	}
	return ctx.Err()
}

func (d *Device) errClosed() error { return fmt.Errorf("device %s is closed", d.name) }
