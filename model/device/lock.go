package device

import (
	"context"
	"fmt"
	"strings"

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
	err = pass()
	if isOutOfMemory(err) {
		return fmt.Errorf("device %s ran out of memory, even with its caches dropped; "+
			"send shorter input or use a lower precision: %w", d.name, err)
	}
	return err
}

// isOutOfMemory goes by the text, because PJRT and MLX errors carry no type.
func isOutOfMemory(err error) bool {
	if err == nil {
		return false
	}
	text := strings.ToLower(err.Error())
	signs := []string{"resource_exhausted", "out of memory", "out_of_memory", "insufficient memory", "metal::malloc"}
	for _, sign := range signs {
		if strings.Contains(text, sign) {
			return true
		}
	}
	return false
}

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
