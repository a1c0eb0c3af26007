package logfile

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"gavel/internal/osfile"
	"gavel/internal/testutil"
)

func expectFile(t *testing.T, path, want string) {
	t.Helper()
	got := string(testutil.Must(os.ReadFile(path)))
	mode := testutil.Must(os.Stat(path)).Mode()
	if got != want || mode != osfile.Private && runtime.GOOS != "windows" {
		t.Errorf("%s has %q and the mode %v, want %q", path, got, mode, want)
	}
}

func TestALogThatAKillCutShortGoesOnInALineOfItsOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	testutil.Check(os.WriteFile(path, []byte("one\ntw"), 0o644))
	for _, line := range []string{"three\n", "four\n"} {
		log := testutil.Must(Open(path, func(err error) { t.Error(err) }))
		log.Append([]byte(line))
		log.Close()
	}
	expectFile(t, path, "one\ntw\nthree\nfour\n")
}

func TestRotationLosesNoLine(t *testing.T) {
	const lines = 2000
	dir := t.TempDir()
	path := filepath.Join(dir, "log")
	log := testutil.Must(Open(path, func(err error) { t.Error(err) }))
	for i := range lines {
		log.Append([]byte("line\n"))
		if i%100 == 50 {
			testutil.Check(os.Rename(path, path+string(rune('a'+i/100))))
			testutil.Check(log.Reopen())
		}
	}
	log.Close()
	var all []byte
	for _, name := range testutil.Must(filepath.Glob(path + "*")) {
		all = append(all, testutil.Must(os.ReadFile(name))...)
	}
	if !bytes.Equal(all, bytes.Repeat([]byte("line\n"), lines)) {
		t.Errorf("the files have %d bytes", len(all))
	}
}

func TestAFailedReopenKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log := testutil.Must(Open(path, func(err error) { t.Error(err) }))
	testutil.Check(os.Rename(path, path+".old"))
	testutil.Check(os.Mkdir(path, 0o700))
	if log.Reopen() == nil {
		t.Error("a folder was opened")
	}
	log.Append([]byte("line\n"))
	log.Close()
	expectFile(t, path+".old", "line\n")
}
