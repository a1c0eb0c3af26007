//go:build unix

package main

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gavel/internal/testutil"
)

// signalWhileReading runs gavel on an input that never ends, and signals it once it is reading.
// The argument PIPE stands for a named pipe, which then is that input.
func signalWhileReading(t *testing.T, sent syscall.Signal, line string) {
	dir, temporary := t.TempDir(), t.TempDir()
	questions := filepath.Join(dir, "questions.json")
	testutil.Check(os.WriteFile(questions, []byte(labelQuestions), 0o600))
	pipe := filepath.Join(dir, "pipe")
	testutil.Check(syscall.Mkfifo(pipe, 0o600))
	input := testutil.Must(os.OpenFile(pipe, os.O_RDWR, 0))
	defer input.Close()
	words := strings.NewReplacer("MODEL", tinyLaya, "QUESTIONS", questions, "PIPE", pipe, "OUT", filepath.Join(dir, "out"))

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	process := exec.CommandContext(ctx, testutil.Must(os.Executable()), strings.Fields(words.Replace(line))...)
	process.Env = append(os.Environ(), runVariable+"=1", "TMPDIR="+temporary)
	stdin := testutil.Must(os.Open(pipe))
	defer stdin.Close()
	process.Stdin = stdin
	testutil.Check(process.Start())
	// No pipe holds so much, so gavel has begun to read when the write ends.
	testutil.Check(input.SetWriteDeadline(time.Now().Add(time.Minute)))
	if _, err := input.WriteString("text\n" + strings.Repeat("private\n", 40_000)); err != nil {
		t.Errorf("%s: %v", line, err)
	}
	testutil.Check(process.Process.Signal(sent))
	_ = process.Wait()
	if process.ProcessState.ExitCode() != exitInterrupted {
		t.Errorf("%s: %v ended it with %v", line, sent, process.ProcessState)
	}
	if left := testutil.Must(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("%s: %v left %v", line, sent, left)
	}
}

func TestASignalEndsAWaitForInputAndLeavesNothing(t *testing.T) {
	// If the tests run under nohup, gavel must not inherit that.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	signalWhileReading(t, syscall.SIGHUP, "label MODEL - --questions QUESTIONS")
	for _, line := range []string{
		"label MODEL /dev/stdin --questions QUESTIONS",
		"label MODEL - --questions QUESTIONS --calibration PIPE",
		"calibrate MODEL - --questions QUESTIONS --out OUT",
		"bench MODEL --workload - --questions QUESTIONS --out OUT",
		"workload - --out OUT",
	} {
		signalWhileReading(t, syscall.SIGTERM, line)
	}
}
