//go:build unix

package main

import (
	"os"
	"syscall"
	"testing"

	"gavel/internal/testutil"
)

func TestLabelKeepsTheOwnerAndModeOfWhatItReplaces(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	rows, want := numbered(1)
	l := newLabelling(t, rows)
	testutil.Check(os.Chmod(l.save("out.csv", "old"), 0o664))
	_ = os.Chown(l.out, 1234, 4321) // Only root can.
	before := testutil.Must(os.Stat(l.out)).Sys().(*syscall.Stat_t)
	l.save(".out.csv.gavel-draft", "what a killed run left")
	l.wantOut(l.run("--force"), want)
	after := testutil.Must(os.Stat(l.out)).Sys().(*syscall.Stat_t)
	if after.Mode != before.Mode || after.Uid != before.Uid || after.Gid != before.Gid {
		t.Errorf("got mode %o and owner %d:%d", after.Mode, after.Uid, after.Gid)
	}
}
