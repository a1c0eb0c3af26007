// Package devicecheck measures a device on seeded weights at the shapes of Laya,
// Kev-0.8B and Kev-9B: parity with the cpu device, drift and latency.
package devicecheck

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gavel/doctor/seeded"
	"gavel/internal/machine"
	"gavel/model/device"
)

// Subject is a device, and what is known of it already.
type Subject struct {
	// Plugin and Kernels may be empty.
	Device, Plugin, Kernels string
	// SelfChecks has one for each precision to run, the most faithful first.
	SelfChecks []SelfCheck
}

// SelfCheck is how the tiny models did in a precision.
type SelfCheck struct {
	Precision   device.Precision
	LargestMove float64
	// Failure is empty if they passed.
	Failure string
}

// checker is one run.
type checker struct {
	Subject
	Options
	out, log io.Writer
	// freeMemory is the free bytes of a device, or 0 if unknown.
	freeMemory func(name string) int64

	precisions []device.Precision
	folder     string
	result     result
}

// Run prints each entry on out as it comes, and progress on log, and returns a table of them. It
// fails if an entry does, or if nothing could be timed. The options have passed Validate.
func Run(ctx context.Context, subject Subject, options Options, version string, out, log io.Writer) (string, error) {
	c := &checker{Subject: subject, Options: options, out: out, log: log, freeMemory: device.FreeMemoryOf}
	err := c.run(ctx, version)
	if len(c.result.Entries) == 0 {
		return "", err
	}
	return c.result.table(), err
}

func (c *checker) run(ctx context.Context, version string) (err error) {
	c.Out = c.file(c.Device)
	c.Compared = min(c.Compared, c.Repeats)
	dev, err := device.Open(c.Device, device.Options{Plugin: c.Plugin, Kernels: c.Kernels})
	if err != nil {
		return err
	}
	c.result = newResult(dev, version, c.Repeats)
	dev.Close()
	c.folder, err = os.MkdirTemp(c.Scratch, "gavel-doctor-")
	if err != nil {
		return fmt.Errorf("%w; give --scratch a folder that you can write", err)
	}
	defer os.RemoveAll(c.folder)
	for _, self := range c.SelfChecks {
		e := entry{
			Shape: selfCheckName, Precision: self.Precision, Status: passed, Reason: self.Failure,
			Agreement: &agreement{Against: "recorded answers", LargestMove: self.LargestMove},
		}
		if self.Failure != "" {
			e.Status = failed
		}
		c.precisions = append(c.precisions, self.Precision)
		c.result.Entries = append(c.result.Entries, e)
	}
	if err := c.result.save(c.Out); err != nil {
		return err
	}
	for _, name := range c.Shapes {
		if err := c.checkShape(ctx, name); err != nil {
			return err
		}
	}
	c.result.Complete = true
	if err := c.result.save(c.Out); err != nil {
		return err
	}
	c.result.printSummary(c.out, c.Out)
	return c.result.verdict()
}

// record prints and saves each entry as it comes, so that a crash loses no other.
func (c *checker) record(ctx context.Context, e entry) error {
	if ctx.Err() != nil {
		return errors.New("interrupted; the result has what was measured so far")
	}
	c.result.Entries = append(c.result.Entries, e)
	e.print(c.out)
	return c.result.save(c.Out)
}

// checkShape seeds a checkpoint, and runs it on cpu and then on the device.
func (c *checker) checkShape(ctx context.Context, name string) error {
	seed := seeded.Shapes[name]()
	skipReasons := map[device.Precision]string{}
	for _, precision := range c.precisions {
		skipReasons[precision] = c.skipReason(seed, precision)
	}
	s := &trial{family: seed.Family, folder: filepath.Join(c.folder, "shape"), compared: c.Compared}
	defer os.RemoveAll(s.folder)
	var prepareErr error
	if slices.ContainsFunc(c.precisions, func(p device.Precision) bool { return skipReasons[p] == "" }) {
		fmt.Fprintf(c.log, "%s: %s of seeded weights\n", name, machine.Size(seed.FileBytes()))
		prepareErr = c.prepare(ctx, s, seed)
	}
	for _, precision := range c.precisions {
		e := entry{Shape: name, Precision: precision}
		switch {
		case skipReasons[precision] != "":
			e.Status, e.Reason = skipped, skipReasons[precision]
		case prepareErr != nil:
			e = e.withOutcome(prepareErr)
		default:
			e = s.check(ctx, e, c.Subject, c.log)
		}
		if err := c.record(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// prepare writes the checkpoint and takes cpu's answers, if it fits in cpu's memory.
func (c *checker) prepare(ctx context.Context, s *trial, seed *seeded.Checkpoint) error {
	tokenizer, err := seed.WriteConfigs(s.folder)
	if err != nil {
		return err
	}
	if err := seed.WriteWeights(ctx, s.folder, c.log); err != nil {
		return err
	}
	s.cells, err = seeded.Cells(tokenizer, 1+c.Repeats)
	if err != nil {
		return err
	}
	if shortfall := c.memoryShortfall(seed, device.CPU, device.FP32); shortfall != "" {
		s.noReference = "on cpu, " + shortfall
		return nil
	}
	return s.takeReference(ctx, c.Kernels, c.log)
}

// skipReason says why a shape cannot run on the device in a precision, or is empty.
func (c *checker) skipReason(seed *seeded.Checkpoint, precision device.Precision) string {
	// Memory comes first, since a larger disk would be found in vain.
	if shortfall := c.memoryShortfall(seed, c.Device, precision); shortfall != "" {
		return shortfall
	}
	if free, err := machine.FreeDisk(c.folder); err == nil && free < seed.FileBytes()+spareBytes {
		return fmt.Sprintf("its weights need %s of disk, and %s is free; give --scratch a larger disk",
			machine.Size(seed.FileBytes()+spareBytes), machine.Size(free))
	}
	return ""
}

// spareBytes is left over for the runtime, compiled graphs and the small files.
const spareBytes = 256 << 20

func (c *checker) memoryShortfall(seed *seeded.Checkpoint, name string, precision device.Precision) string {
	// More than catalog.Open asks for, so that no weights are written in vain.
	needed := seed.Values()*precision.Bytes()*9/8 + spareBytes
	if free := c.freeMemory(name); free > 0 && free < needed {
		return fmt.Sprintf("%s needs about %s of memory, and %s is free",
			precision, machine.Size(needed), machine.Size(free))
	}
	return ""
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
