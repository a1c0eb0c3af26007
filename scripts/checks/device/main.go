// Checkdevice measures a device on seeded weights at the shapes of Laya, Kev-0.8B
// and Kev-9B: parity with the Go backend, drift and latency. It needs no network.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/pflag"

	"gavel/model/device"
)

// options are the flags.
type options struct {
	device, plugin     string
	shapes, precisions []string
	repeats, compared  int
	out, scratch       string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	if err := run(ctx, os.Args[1:], os.Stdout, os.Stderr); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "checkdevice:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseFlags(args, stderr)
	if err != nil {
		return err
	}
	c := &checker{options: o, out: stdout, log: stderr, room: measureRoom}
	return c.run(ctx)
}

func parseFlags(args []string, stderr io.Writer) (o options, err error) {
	flags := pflag.NewFlagSet("checkdevice", pflag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.device, "device", "", "the device to check: cuda, metal, xla or cpu")
	flags.StringVar(&o.plugin, "pjrt-plugin", "", "PJRT plugin `file`, in place of an installed one")
	flags.StringSliceVar(&o.shapes, "shapes", []string{"laya", "kev-0.8b", "kev-9b"}, "the shapes to run; laya-small and kev-small make a quick trial")
	flags.StringSliceVar(&o.precisions, "precisions", nil, "the precisions to run (default all of the device's)")
	flags.IntVar(&o.repeats, "repeats", 20, "timed requests in each cell")
	flags.IntVar(&o.compared, "compared", 3, "how many of those, at most, are compared with the reference")
	flags.StringVar(&o.out, "out", "", "the result `file` (default check-device-DEVICE.json)")
	flags.StringVar(&o.scratch, "scratch", os.TempDir(), "`folder` that holds the weights while they are needed")
	if err := flags.Parse(args); err != nil {
		return o, fmt.Errorf("%w; see --help", err)
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0))
	case o.device == "" || device.CheckName(o.device) != nil:
		return o, fmt.Errorf("--device is %q; choose cuda, metal, xla or cpu", o.device)
	case o.repeats < 1 || o.compared < 1 || len(o.shapes) == 0:
		return o, errors.New("--repeats, --compared and --shapes each need at least one")
	}
	for _, name := range o.shapes {
		if shapes[name] == nil {
			return o, fmt.Errorf("unknown shape %q: choose laya, kev-0.8b, kev-9b, laya-small or kev-small", name)
		}
	}
	if o.out == "" {
		o.out = "check-device-" + o.device + ".json"
	}
	o.compared = min(o.compared, o.repeats)
	return o, nil
}

// selected narrows a device's precisions to those asked for, the most faithful first.
func (o options) selected(offered []device.Precision) ([]device.Precision, error) {
	for _, name := range o.precisions {
		if !slices.Contains(offered, device.Precision(name)) {
			return nil, fmt.Errorf("device %s has no precision %q: choose among %v", o.device, name, offered)
		}
	}
	return slices.DeleteFunc(offered, func(p device.Precision) bool {
		return len(o.precisions) > 0 && !slices.Contains(o.precisions, string(p))
	}), nil
}
