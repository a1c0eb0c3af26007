package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"gavel/internal/selfcheck"
	"gavel/model/device"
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

// findingMark sets a finding apart from what drivers print.
const findingMark = "finding: "

// newProbeCommand is doctor's child process: a driver that crashes takes only it.
func newProbeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "probe DEVICE PRECISION PLUGIN",
		Hidden: true,
		Args:   cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			tell := func(f finding) error {
				line, err := json.Marshal(f)
				if err == nil {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "\n%s%s\n", findingMark, line)
				}
				return err
			}
			var told error
			last := examine(cmd.Context(), args[0], device.Precision(args[1]), args[2], func(opened finding) { told = tell(opened) })
			return cmp.Or(told, tell(last))
		},
	}
}

// examine runs one self-check in this process. Before it starts, it hands what is
// known so far to opened.
func examine(ctx context.Context, name string, precision device.Precision, plugin string, opened func(finding)) finding {
	dev, err := device.Open(name, device.Options{Plugin: plugin})
	if err != nil {
		return finding{Absent: strings.TrimPrefix(err.Error(), "device "+name+": ")}
	}
	defer dev.Close()
	found := finding{Description: dev.Description(), Warning: dev.Warning(), Precisions: dev.Precisions(), Failure: "the self-check did not finish"}
	opened(found)
	found.Failure = ""
	if found.LargestMove, err = selfcheck.Run(ctx, dev, precision); err != nil {
		found.LargestMove, found.Failure = 0, err.Error()
	}
	return found
}

// probe runs one self-check in a process of its own.
func probe(ctx context.Context, name string, precision device.Precision, plugin string) finding {
	program, err := os.Executable()
	if err != nil {
		return finding{Failure: err.Error()}
	}
	// A child that crashes cannot remove its own files.
	scratch, err := os.MkdirTemp("", "gavel-doctor-")
	if err != nil {
		return finding{Failure: fmt.Sprintf("%v; set TMPDIR to a folder that you can write", err)}
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	child := exec.CommandContext(ctx, program, "doctor", "probe", "--", name, string(precision), plugin)
	var stderr bytes.Buffer
	child.Env, child.Stderr, child.WaitDelay = append(os.Environ(), "TMPDIR="+scratch), &stderr, time.Second
	stdout, err := child.Output()
	if errors.Is(err, syscall.ENOEXEC) {
		// Under an emulator, the system cannot start this binary by itself.
		return examine(ctx, name, precision, plugin, func(finding) {})
	}

	found := finding{Failure: "its process reported nothing"}
	for line := range bytes.Lines(stdout) {
		if text, marked := bytes.CutPrefix(line, []byte(findingMark)); marked {
			err = cmp.Or(err, json.Unmarshal(text, &found))
		}
	}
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
