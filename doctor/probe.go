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
	"gavel/internal/tempfile"
	"gavel/model/device"
	"gavel/model/parity/selfcheck"
)

// probeTimeout ends a self-check on a device that hangs.
const probeTimeout = 10 * time.Minute

// beforeLog parts a fault from what its process logged.
const beforeLog = "; it logged: "

// finding is the result of opening a device and checking one precision on it.
type finding struct {
	// Absent says why the device did not open.
	Absent               string
	Description, Warning string
	Precisions           []device.Precision
	// AutoPrecisions are those that auto tries, in order.
	AutoPrecisions []device.Precision
	LargestMove    float64
	// Failure says why the self-check failed, or how its process ended.
	Failure string
}

// probeJob is one self-check. It runs in a child process, so that a driver's crash ends only that.
type probeJob struct {
	Device, Plugin, Kernels string
	Precision               device.Precision
}

func init() {
	child.Roles["doctor"] = func(ctx context.Context, parent child.Conn) error {
		var job probeJob
		if err := parent.Decode(&job); err != nil {
			return err
		}
		return parent.Encode(job.run(ctx, func(opened finding) { _ = parent.Encode(opened) }))
	}
}

// run does the job in this process. It calls opened with what is known before the
// self-check starts, in case that crashes.
func (job probeJob) run(ctx context.Context, opened func(finding)) finding {
	options := device.Options{Plugin: job.Plugin}
	if job.Device == device.CPU {
		options.Kernels = job.Kernels
	}
	dev, err := device.Open(job.Device, options)
	if err != nil {
		return finding{Absent: strings.TrimPrefix(err.Error(), "device "+job.Device+": ")}
	}
	defer dev.Close()
	found := finding{
		Description: dev.Description(), Warning: dev.Warning(),
		Precisions: dev.Precisions(), AutoPrecisions: dev.AutoPrecisions(),
		Failure: "the self-check did not finish",
	}
	opened(found)
	found.Failure = ""
	found.LargestMove, err = selfcheck.Run(ctx, dev, job.Precision)
	if err != nil {
		found.LargestMove, found.Failure = 0, err.Error()
	}
	return found
}

// probe runs one self-check in a process of its own.
func probe(ctx context.Context, job probeJob) finding {
	// A child that crashes cannot remove its own files.
	scratch, err := os.MkdirTemp("", "gavel-doctor-")
	if err != nil {
		return finding{Failure: fmt.Sprintf("%v; set %s to a folder that you can write", err, tempfile.Variable())}
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var stderr bytes.Buffer
	conn, stop, err := child.Start(ctx, "doctor", job, &stderr, tempfile.Variable()+"="+scratch)
	if errors.Is(err, syscall.ENOEXEC) {
		// Under an emulator, the system cannot start this binary by itself.
		return job.run(ctx, func(finding) {})
	}
	if err != nil {
		return finding{Failure: err.Error()}
	}
	found := finding{Failure: "its process reported nothing"}
	for conn.Decode(&found) == nil { // The last one counts.
	}
	err = stop()
	switch {
	case ctx.Err() != nil:
		found.Failure = fmt.Sprintf("it did not finish in %s", probeTimeout)
	case err != nil:
		found.Failure = fmt.Sprintf("its process crashed (%v)", err)
	}
	// XLA often gives the reason in its log alone.
	said := lastWords(stderr.String())
	for _, fault := range []*string{&found.Absent, &found.Failure} {
		if *fault != "" && said != "" {
			*fault += beforeLog + said
		}
	}
	return found
}

// lastWords is the end of what a process said, before any stack dump.
func lastWords(stderr string) string {
	const maxLines, maxRunes = 4, 800
	said, _, _ := strings.Cut(stderr, "\ngoroutine ")
	lines := strings.FieldsFunc(said, func(r rune) bool { return r == '\n' })
	return fmt.Sprintf("%.*s", maxRunes, strings.Join(lines[max(0, len(lines)-maxLines):], "; "))
}
