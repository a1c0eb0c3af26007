//go:build cgo && unix

package device

import (
	"os"
	"runtime"
	"testing"

	"gavel/model/internal/ops"
)

func TestAnOldMLXIsRefused(t *testing.T) {
	for version, fits := range map[string]bool{"0.32.4": true, "0.32.10": true, "0.33.0.dev20270101+abc": true, "1.0.0": true, "0.32.3": false, "0.9.9": false, "unknown": false} {
		if err := checkMLX("MLX " + version + " GPU backend (Apple M4, compiled)"); (err == nil) != fits {
			t.Errorf("%s: got %v", version, err)
		}
	}
}

func TestClosingMetalReturnsItsMemory(t *testing.T) {
	if os.Getenv("GAVEL_TEST_METAL") == "" {
		t.Skip("`make test-metal` runs it")
	}
	held := func() int64 {
		return callMLX("_ZN3mlx4core17get_active_memoryEv") + callMLX("_ZN3mlx4core16get_cache_memoryEv")
	}
	d, err := Open(Metal, Options{})
	if err != nil {
		t.Fatal(err)
	}
	before := held()
	// Zeros stay on the device as weights do.
	err = d.Do(t.Context(), func() error {
		_, err := d.Engine().(ops.Accelerator).Zeros(ops.Shape{Dims: []int{1 << 20}})
		return err
	}, nil)
	open := held()
	d.Close()
	if closed := held(); err != nil || open < before+4<<20 || closed > before {
		t.Errorf("MLX held %d bytes, then %d, and %d once closed: %v", before, open, closed, err)
	}
	runtime.KeepAlive(d)
}
