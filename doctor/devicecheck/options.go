package devicecheck

import (
	"errors"
	"fmt"
	"slices"

	"gavel/doctor/seeded"
	"gavel/model/device"
)

// Options are the flags.
type Options struct {
	Shapes []string
	// Precisions is empty for all of the device's.
	Precisions        []string
	Repeats, Compared int
	// Out is the result file, and Scratch the folder that holds the weights meanwhile.
	Out, Scratch string
}

// Defaults suit an accelerator.
func Defaults() Options {
	return Options{Shapes: []string{"laya", "kev-0.8b", "kev-9b"}, Repeats: 20, Compared: 3}
}

// Validate refuses options that would fail later on the named device.
func (o Options) Validate(name string) error {
	if o.Repeats < 1 || o.Compared < 1 || len(o.Shapes) == 0 {
		return errors.New("--repeats, --compared and --shapes each need at least one")
	}
	for _, shape := range o.Shapes {
		if seeded.Shapes[shape] == nil {
			return fmt.Errorf("unknown shape %q: choose laya, kev-0.8b, kev-9b, laya-small or kev-small", shape)
		}
	}
	offered := device.PrecisionsOf(name)
	for _, precision := range o.Precisions {
		if !slices.Contains(offered, device.Precision(precision)) {
			return fmt.Errorf("device %s has no precision %q: choose among %v", name, precision, offered)
		}
	}
	return checkReplaceable(o.file(name))
}

// Selects reports whether a precision is to be checked.
func (o Options) Selects(p device.Precision) bool {
	return len(o.Precisions) == 0 || slices.Contains(o.Precisions, string(p))
}

func (o Options) file(name string) string {
	if o.Out == "" {
		return "check-device-" + name + ".json"
	}
	return o.Out
}
