//go:build unix

package logfile

import (
	"bytes"
	"path/filepath"
	"syscall"
	"testing"

	"gavel/internal/osfile"
	"gavel/internal/testutil"
)

func TestAStuckDiskHoldsNobodyUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	testutil.Check(syscall.Mkfifo(path, osfile.Private))
	log := testutil.Must(Open(path, func(error) {}))
	line := append(bytes.Repeat([]byte("x"), 1<<20), '\n')
	for range 3 * waitingBytes / len(line) {
		log.Append(line)
	}
	if log.Lost() == 0 || log.Close() {
		t.Error("a pipe that nobody reads took every line")
	}
}
