package device_test

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"

	"gavel/model/device"
	"gavel/model/device/testdevice"
)

func TestAnInterruptedPassLeavesTheDeviceToOthers(t *testing.T) {
	for _, name := range []string{device.CPU, device.Metal} {
		d, steps := device.Adopt(name, nil), []string{}
		threads := map[int]bool{}
		// start returns once the pass has been interrupted, with the way to finish it.
		start := func(pass string) (finish func()) {
			paused, resumed, ended := make(chan struct{}), make(chan struct{}), make(chan error)
			ctx := testdevice.AlwaysPreempted(t.Context(), func() { close(paused); <-resumed })
			go func() {
				ended <- d.Do(ctx, func() error {
					steps, threads[syscall.Gettid()] = append(steps, pass+"1"), true
					err := d.PreemptionPoint(ctx)
					steps, threads[syscall.Gettid()] = append(steps, pass+"2"), true
					return err
				}, nil)
			}()
			<-paused
			return func() {
				close(resumed)
				if err := <-ended; err != nil {
					t.Error(err)
				}
			}
		}
		finishA, finishB := start("a"), start("b")
		finishA()
		finishB()
		if got := strings.Join(steps, " "); got != "a1 b1 a2 b2" {
			t.Errorf("on %s the steps were %s", name, got)
		}
		if name == device.Metal && len(threads) != 1 {
			t.Errorf("Metal's passes ran on %d threads", len(threads))
		}
	}
}

func TestAPassThatIsCancelledWhileInterruptedStops(t *testing.T) {
	d := device.Adopt(device.CPU, nil)
	ctx, cancel := context.WithCancel(t.Context())
	ctx = testdevice.AlwaysPreempted(ctx, cancel)
	if err := d.Do(ctx, func() error { return d.PreemptionPoint(ctx) }, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := d.Do(t.Context(), func() error { return nil }, nil); err != nil {
		t.Errorf("the next pass failed: %v", err)
	}
}
