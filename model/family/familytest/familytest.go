// Package familytest loads checkpoints for tests. The test must import their family.
package familytest

import (
	"os"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/device/testdevice"
	"gavel/model/family"
	"gavel/model/nn"
	"gavel/model/tiny"
	"gavel/weights"
)

// CPU is the target that every machine has: cpu in fp32.
func CPU(t testing.TB) nn.Target {
	return nn.Target{Device: testdevice.Default(t), Precision: device.FP32}
}

// Load opens the checkpoint in dir as one of the named family, until the test ends.
func Load(t testing.TB, familyName, dir string, target nn.Target, options family.Options) (model.Model, error) {
	checkpoint, err := family.Named(familyName).Inspect(t.Context(), weights.Folder(dir), options)
	if err != nil {
		return nil, err
	}
	m, err := checkpoint.Load(t.Context(), target)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = m.Close() })
	return m, nil
}

// LoadTiny opens a tiny checkpoint, such as "kev-qwen35", until the test ends.
func LoadTiny(t testing.TB, name string, target nn.Target, options family.Options) model.Model {
	familyName, _, _ := strings.Cut(name, "-")
	return testutil.Must(Load(t, familyName, tiny.Dir(name), target, options))
}

// CopyTiny returns a folder with a copy of a tiny checkpoint, for the test to change.
func CopyTiny(t testing.TB, name string) string {
	dir := t.TempDir()
	testutil.Check(os.CopyFS(dir, os.DirFS(tiny.Dir(name))))
	return dir
}

// ReplaceIn replaces every occurrence of old in a file, which must have one.
func ReplaceIn(path, old, replacement string) {
	text := string(testutil.Must(os.ReadFile(path)))
	if !strings.Contains(text, old) {
		panic(path + " lacks " + old)
	}
	testutil.Check(os.WriteFile(path, []byte(strings.ReplaceAll(text, old, replacement)), 0o644))
}
