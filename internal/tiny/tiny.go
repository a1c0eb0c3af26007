// Package tiny has small seeded checkpoints in the real file formats, each with
// the answers that an oracle gave for it.
package tiny

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Expected is the recording in each checkpoint's folder.
const Expected = "expected.jsonl.gz"

// The checkpoints' names.
var (
	Laya = []string{"laya-english", "laya-multilingual"}
	Kev  = []string{"kev-qwen35", "kev-qwen3", "kev-qwen25", "kev-full"}
)

//go:embed checkpoints/laya-english checkpoints/kev-qwen35
var builtIn embed.FS

// Unpack writes the two checkpoints that the binary carries, the first of Laya
// and of Kev, as folders under dir.
func Unpack(dir string) error {
	checkpoints, err := fs.Sub(builtIn, "checkpoints")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, checkpoints)
}

// Dir is a checkpoint's folder in the source tree, for tests.
func Dir(name string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "checkpoints", name)
}
