package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"gavel/internal/child"
	"gavel/model/device"
	"gavel/model/parity/selfcheck"
)

// probeLimit ends a self-check on a device that hangs.
const probeLimit = 10 * time.Minute

// finding is what became of opening a device and checking one precision on it.
type finding struct {
	// Absent says why the device did not open.
	Absent               string
	Description, Warning string
	Precisions           []device.Precision
	LargestMove          float64
	// Failure says why the self-check failed, or how its process ended.
	Failure string
}

// check is the job of a child process: a driver that crashes takes only that.
type check struct {
	Device, Plugin, Kernels string
	Precision               device.Precision
}

func init() {
	child.Roles["doctor"] = func(ctx context.Context, parent child.Conn) error {
		var c check
		if err := parent.Decode(&c); err != nil {
			return err
		}
		return parent.Encode(c.examine(ctx, func(opened finding) { _ = parent.Encode(opened) }))
	}
}

// examine runs one self-check in this process. Before it starts, it hands what is
// known so far to opened.
func (c check) examine(ctx context.Context, opened func(finding)) finding {
	options := device.Options{Plugin: c.Plugin}
	if c.Device == device.CPU {
		options.Kernels = c.Kernels
	}
	dev, err := device.Open(c.Device, options)
	if err != nil {
		return finding{Absent: strings.TrimPrefix(err.Error(), "device "+c.Device+": ")}
	}
	defer dev.Close()
	found := finding{Description: dev.Description(), Warning: dev.Warning(), Precisions: dev.Precisions(), Failure: "the self-check did not finish"}
	opened(found)
	found.Failure = ""
	if found.LargestMove, err = selfcheck.Run(ctx, dev, c.Precision); err != nil {
		found.LargestMove, found.Failure = 0, err.Error()
	}
	return found
}

// probe runs one self-check in a process of its own.
func probe(ctx context.Context, c check) finding {
	// A child that crashes cannot remove its own files.
	scratch, err := os.MkdirTemp("", "gavel-doctor-")
	if err != nil {
		return finding{Failure: fmt.Sprintf("%v; set TMPDIR to a folder that you can write", err)}
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	var stderr bytes.Buffer
	conn, stop, err := child.Start(ctx, "doctor", c, &stderr, "TMPDIR="+scratch)
	if errors.Is(err, syscall.ENOEXEC) {
		// Under an emulator, the system cannot start this binary by itself.
		return c.examine(ctx, func(finding) {})
	} else if err != nil {
		return finding{Failure: err.Error()}
	}
	found := finding{Failure: "its process reported nothing"}
	for conn.Decode(&found) == nil { // The last one counts.
	}
	err = stop()
	switch {
	case ctx.Err() != nil:
		found.Failure = fmt.Sprintf("it did not finish in %s", probeLimit)
	case err != nil:
		found.Failure = strings.TrimSpace(fmt.Sprintf("its process crashed (%v) %s", err, lastWords(stderr.String())))
	}
	return found
}

// lastWords is what a crashed process said before its stack dump.
func lastWords(stderr string) string {
	const mostLines, mostRunes = 4, 400
	said, _, _ := strings.Cut(stderr, "\ngoroutine ")
	lines := strings.FieldsFunc(said, func(r rune) bool { return r == '\n' })
	return fmt.Sprintf("%.*s", mostRunes, strings.Join(lines[max(0, len(lines)-mostLines):], "; "))
}
