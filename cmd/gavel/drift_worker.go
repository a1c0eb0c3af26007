package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"gavel/bench"
	"gavel/internal/machine"
)

// Drift serves each precision from a process of its own, because engines keep
// memory after a model is closed. The worker says where it listens, answers each
// line of its input with its memory, and ends with its input, so that it cannot
// outlive drift.
const workerCommand = "drift-worker"

func init() { commands = append(commands, newWorkerCommand) }

// workerSays is a line of the worker's output.
type workerSays struct {
	URL, Error string
	Resident   int64
}

func newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use: workerCommand, Hidden: true,
		// Drift has applied the flags' variables already.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			return work(cmd.Context(), args, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
}

func work(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	var load loadFlags
	flags := pflag.NewFlagSet(workerCommand, pflag.ContinueOnError)
	load.register(flags)
	if err := flags.Parse(args); err != nil {
		return err
	}
	out := json.NewEncoder(stdout)
	url, stop, err := serveOnLoopback(ctx, &load, flags.Arg(0), stderr)
	if err != nil {
		return out.Encode(workerSays{Error: err.Error()})
	}
	defer stop()
	err = out.Encode(workerSays{URL: url})
	for lines := bufio.NewScanner(stdin); err == nil && lines.Scan(); {
		err = out.Encode(workerSays{Resident: machine.Resident()})
	}
	return err
}

// worker is drift's end of such a process.
type worker struct {
	target bench.Target
	stderr io.Writer
	input  io.WriteCloser
	output *json.Decoder
}

// isolate moves a model that drift serves into a worker.
func isolate(target bench.Target, stderr io.Writer) bench.Target {
	if target.Start != nil {
		w := &worker{target: target, stderr: stderr}
		target.Start, target.Resident = w.start, w.resident
	}
	return target
}

func (w *worker) start(ctx context.Context) (url string, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	args := []string{workerCommand}
	for name, value := range w.target.Flags {
		args = append(args, "--"+name+"="+value)
	}
	process := exec.CommandContext(ctx, self, append(args, "--", w.target.Source)...)
	process.Stderr = w.stderr
	process.Cancel = func() error { return process.Process.Signal(os.Interrupt) }
	output, errOut := process.StdoutPipe()
	input, errIn := process.StdinPipe()
	if err := errors.Join(errOut, errIn); err != nil {
		return "", nil, err
	}
	if err := process.Start(); err != nil {
		return "", nil, err
	}
	w.input, w.output = input, json.NewDecoder(output)
	end := func() error { return errors.Join(input.Close(), process.Wait()) }

	var first workerSays
	if err := w.output.Decode(&first); err == nil && first.Error == "" {
		return first.URL, func() { _ = end() }, nil // A crash has shown as an unanswered request.
	}
	switch ended := end(); {
	case ctx.Err() != nil:
		return "", nil, ctx.Err()
	case first.Error != "":
		return "", nil, errors.New(first.Error)
	default:
		return "", nil, fmt.Errorf("the model's process ended while loading (%w); check that it has enough memory", ended)
	}
}

func (w *worker) resident() int64 {
	var says workerSays
	if _, err := io.WriteString(w.input, "\n"); err != nil || w.output.Decode(&says) != nil {
		return 0
	}
	return says.Resident
}
