package pjrt

import (
	"os"
	"path/filepath"
	"strings"
)

const autotuneFlag = "--xla_gpu_per_fusion_autotune_cache_dir"

// KeepAutotuning makes the CUDA plugin keep, under root, the results of its autotuning.
func KeepAutotuning(root string) error {
	folder, err := filepath.Abs(filepath.Join(root, "autotune"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	// A folder that XLA cannot write to would fail the compiler.
	trial, err := os.MkdirTemp(folder, "")
	if err != nil {
		return err
	}
	if err := os.Remove(trial); err != nil {
		return err
	}
	return addFlag(autotuneFlag, folder)
}

// addFlag leaves the user's own value alone. It must come before the plugin is loaded,
// which reads XLA_FLAGS once.
func addFlag(name, value string) error {
	flags := os.Getenv("XLA_FLAGS")
	if strings.Contains(flags, name) {
		return nil
	}
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	return os.Setenv("XLA_FLAGS", strings.TrimSpace(flags+" "+name+"="+quoted))
}
