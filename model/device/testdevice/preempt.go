package testdevice

import (
	"context"

	"gavel/model/queueing"
)

// AlwaysPreempted preempts the passes of the returned context at every point where they
// allow it, and calls meanwhile each time, with the device free.
func AlwaysPreempted(ctx context.Context, meanwhile func()) context.Context {
	return queueing.WithScheduler(ctx, preempter(meanwhile))
}

type preempter func()

func (preempter) ShouldYield() bool { return true }

func (meanwhile preempter) Yield() { meanwhile() }
