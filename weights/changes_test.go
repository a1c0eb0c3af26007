package weights

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"gavel/internal/testutil"
)

func TestAFileThatIsWrittenToFailsItsCheckAndOneThatIsReplacedKeepsItsValues(t *testing.T) {
	const count = 1 << 16
	save := func(path string, seed uint64) []float32 {
		values := randomFloats(seed, count)
		testutil.Check(WriteSafetensors(path, []Tensor{{Name: "w", DType: "F32", Shape: []int{count}}}, func(Tensor) ([]float32, error) { return values, nil }))
		return values
	}
	other := filepath.Join(t.TempDir(), "other")
	save(other, 2)
	saved := time.Now().Add(-time.Hour)
	overwrite := func(path string) error { return os.WriteFile(path, []byte(contentOf(t, other)), 0o644) }
	for name, c := range map[string]struct {
		change func(path string) error
		spoils bool
	}{
		"truncated":   {func(path string) error { return os.Truncate(path, 0) }, true},
		"overwritten": {overwrite, true},
		"overwritten, with its time put back": {func(path string) error {
			time.Sleep(20 * time.Millisecond) // a tick of the file system's clock
			return errors.Join(overwrite(path), os.Chtimes(path, saved, saved))
		}, true},
		"replaced": {func(path string) error { save(path, 2); return nil }, false},
		"renamed":  {func(path string) error { return os.Rename(path, path+".old") }, false},
		"deleted":  {os.Remove, false},
	} {
		path := filepath.Join(t.TempDir(), "model")
		want := save(path, 1)
		testutil.Check(os.Chtimes(path, saved, saved))
		set := openSet(t, path)
		err := c.change(path)
		if runtime.GOOS == "windows" && c.spoils && err != nil {
			c.spoils, err = false, nil // There the writer is kept out.
		}
		testutil.Check(err)
		got, err := tensorOf(t, set, "w").Float32s(), set.Check()
		if errors.Is(err, ErrChanged) != c.spoils || slices.Equal(got, want) == c.spoils {
			t.Errorf("%s: the check gave %v, and the values are the same: %v", name, err, slices.Equal(got, want))
		}
	}
}
