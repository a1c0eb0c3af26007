package machine

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"gavel/internal/testutil"
)

func TestSize(t *testing.T) {
	for bytes, want := range map[int64]string{
		0: "0 B", 999: "999 B", 1000: "1.0 kB", 99_949: "99.9 kB", 99_960: "100 kB", 999_500: "1.0 MB",
		842_609_210: "843 MB", 1_700_000_000: "1.7 GB", -2500: "-2.5 kB", math.MaxInt64: "9.2 EB",
	} {
		if got := Size(bytes); got != want {
			t.Errorf("Size(%d) = %q, want %q", bytes, got, want)
		}
	}
}

func TestMemoryFiguresAreInBytes(t *testing.T) {
	const size = 64 << 20
	ReturnFreeMemory() // Or the block may take pages that are resident already.
	before := Resident()
	block := bytes.Repeat([]byte{1}, size)
	resident := Resident()
	runtime.KeepAlive(block)
	total, available := Memory()
	if resident-before < size/2 || resident > total || available <= 0 || available > total {
		t.Errorf("resident %d then %d, available %d of %d", before, resident, available, total)
	}
}

func TestFreeDiskOfAFileAndOfAFolderYetToBeMade(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	testutil.Check(os.WriteFile(file, nil, 0o666))
	for _, path := range []string{file, filepath.Join(t.TempDir(), "not/yet")} {
		if free, err := FreeDisk(path); err != nil || free <= 0 {
			t.Errorf("%s: got %d, %v", path, free, err)
		}
	}
}

func TestPhysicalCoresAreCountedOnWindows(t *testing.T) {
	if runtime.GOOS != "windows" {
		t.Skip("a container may hide them")
	}
	if cores := physicalCores(); cores < 1 || cores > 1024 {
		t.Errorf("got %d", cores)
	}
}
