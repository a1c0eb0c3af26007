package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gavel/internal/machine"
	"gavel/internal/selfcheck"
	"gavel/model/device"
)

// checker is one run of the program.
type checker struct {
	options
	out, log io.Writer
	// room is the free bytes of a device, or 0 if unknown.
	room func(name, plugin string) (int64, error)

	precisions []device.Precision
	folder     string
	result     result
}

func (c *checker) run(ctx context.Context) (err error) {
	if c.plugin != "" && c.device != device.XLA && c.device != device.CUDA {
		return fmt.Errorf("device %s takes no plugin: drop --pjrt-plugin", c.device)
	}
	if err := checkReplaceable(c.options.out); err != nil {
		return err
	}
	dev, err := device.Open(c.device, device.Options{Plugin: c.plugin})
	if err != nil {
		return err
	}
	c.result = newResult(dev, c.options)
	c.precisions, err = c.selected(dev.Precisions())
	dev.Close()
	if err != nil {
		return err
	}
	if c.folder, err = os.MkdirTemp(c.scratch, "gavel-checkdevice-"); err != nil {
		return fmt.Errorf("%w; give --scratch a folder that you can write", err)
	}
	defer os.RemoveAll(c.folder)
	if err := c.result.save(c.options.out); err != nil {
		return err
	}
	c.result.Hardware.print(c.out)

	for _, precision := range c.precisions {
		if err := c.record(ctx, c.selfCheck(ctx, precision)); err != nil {
			return err
		}
	}
	for _, name := range c.shapes {
		if err := c.checkShape(ctx, name); err != nil {
			return err
		}
	}
	c.result.Complete = true
	if err := c.result.save(c.options.out); err != nil {
		return err
	}
	c.result.printSummary(c.out, c.options.out)
	return c.result.verdict()
}

// record prints and saves each entry as it comes, so that a crash loses no other.
func (c *checker) record(ctx context.Context, e entry) error {
	if ctx.Err() != nil {
		return fmt.Errorf("interrupted; %s has what was measured so far", c.options.out)
	}
	c.result.Entries = append(c.result.Entries, e)
	e.print(c.out)
	return c.result.save(c.options.out)
}

func (c *checker) selfCheck(ctx context.Context, precision device.Precision) entry {
	e := entry{Shape: selfCheckName, Precision: precision}
	dev, err := device.Open(c.device, device.Options{Plugin: c.plugin})
	if err != nil {
		return e.judged(err)
	}
	defer dev.Close()
	move, err := selfcheck.Run(ctx, dev, precision)
	e.Agreement = &agreement{Against: "recorded answers", LargestMove: move}
	return e.judged(err)
}

// checkShape seeds a checkpoint, and runs it on the Go backend and then on the device.
func (c *checker) checkShape(ctx context.Context, name string) error {
	seed := shapes[name]()
	obstacles := map[device.Precision]string{}
	for _, precision := range c.precisions {
		obstacles[precision] = c.obstacle(seed, precision)
	}
	s := &subject{family: seed.family, folder: filepath.Join(c.folder, "shape"), compared: c.compared}
	defer os.RemoveAll(s.folder)
	var unprepared error
	if slices.ContainsFunc(c.precisions, func(p device.Precision) bool { return obstacles[p] == "" }) {
		fmt.Fprintf(c.log, "%s: %s of seeded weights\n", name, machine.Size(seed.fileBytes()))
		unprepared = c.prepare(ctx, s, seed)
	}
	for _, precision := range c.precisions {
		e := entry{Shape: name, Precision: precision}
		switch {
		case obstacles[precision] != "":
			e.Status, e.Reason = skipped, obstacles[precision]
		case unprepared != nil:
			e = e.judged(unprepared)
		default:
			e = s.check(ctx, e, c.options, c.log)
		}
		if err := c.record(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// prepare writes the checkpoint and takes the Go backend's answers, if it has room.
func (c *checker) prepare(ctx context.Context, s *subject, seed *checkpoint) error {
	tokenizer, err := seed.write(ctx, s.folder, c.log)
	if err != nil {
		return err
	}
	if s.requests, err = makeRequests(tokenizer, c.repeats); err != nil {
		return err
	}
	if s.noReference = c.memoryObstacle(seed, device.CPU, "", device.FP32); s.noReference != "" {
		s.noReference = "on the Go backend, " + s.noReference
		return nil
	}
	return s.takeReference(ctx, c.log)
}

// obstacle says why a shape cannot run on the device in a precision, or is empty.
func (c *checker) obstacle(seed *checkpoint, precision device.Precision) string {
	if free, err := machine.FreeDisk(c.folder); err == nil && free < seed.fileBytes()+spareBytes {
		return fmt.Sprintf("its weights need %s of disk, and %s is free; give --scratch a larger disk",
			machine.Size(seed.fileBytes()+spareBytes), machine.Size(free))
	}
	return c.memoryObstacle(seed, c.device, c.plugin, precision)
}

// spareBytes is left over for the runtime, compiled graphs and the small files.
const spareBytes = 256 << 20

func (c *checker) memoryObstacle(seed *checkpoint, name, plugin string, precision device.Precision) string {
	// More than catalog.Open asks for, so that no weights are written in vain.
	needed := seed.values()*precision.Bytes()*9/8 + spareBytes
	if free, err := c.room(name, plugin); err == nil && free > 0 && free < needed {
		return fmt.Sprintf("%s needs about %s of memory, and %s is free", precision, machine.Size(needed), machine.Size(free))
	}
	return ""
}

func measureRoom(name, plugin string) (int64, error) {
	dev, err := device.Open(name, device.Options{Plugin: plugin})
	if err != nil {
		return 0, err
	}
	defer dev.Close()
	return dev.FreeMemory(), nil
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
