// Package tiny finds, for tests, the families' small seeded checkpoints in the
// source tree.
package tiny

import (
	"path/filepath"
	"runtime"
	"strings"
)

// models is the folder of the families. Abs adds the drive that a build for Windows, made elsewhere, lacks.
var models, _ = func() (string, error) {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Abs(filepath.Join(here, "../../../model"))
}()

// Dir is the folder of a checkpoint, whose name starts with its family's.
func Dir(name string) string {
	family, _, _ := strings.Cut(name, "-")
	return filepath.Join(models, family, "tiny", name)
}

// Of names a family's checkpoints, or with "*" those of all families.
func Of(family string) []string {
	names, _ := filepath.Glob(Dir(family + "-*"))
	if len(names) == 0 {
		panic("no tiny checkpoint is of the family " + family)
	}
	for i, dir := range names {
		names[i] = filepath.Base(dir)
	}
	return names
}
