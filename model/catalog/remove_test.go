package catalog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/tiny"
	"gavel/weights"
)

func TestRemoveNamesTheXetBlobsThatItLeaves(t *testing.T) {
	serveHub(t, map[string]string{"me/model": tiny.Dir("laya-english")})
	blob := testutil.Must(filepath.EvalSymlinks(filepath.Join(testutil.Must(Pull(t.Context(), "me/model", Options{})), "model.safetensors")))
	// huggingface_hub 1.33 moves a file that came by Xet to the cache's own blobs, and links to it.
	inCache := filepath.Join("blobs", "ab", strings.Repeat("ab", 32))
	stored := filepath.Join(weights.CacheDir(), inCache)
	testutil.Check(os.MkdirAll(filepath.Dir(stored), 0o777))
	testutil.Check(os.Rename(blob, stored))
	testutil.Symlink(t, filepath.Join("..", "..", inCache), blob)

	kept := testutil.Must(Remove(t.Context(), "me/model", Options{CacheDir: t.TempDir()})).Kept
	if len(kept) != 1 || kept[0].Size != testutil.Must(os.Stat(stored)).Size() || !strings.Contains(kept[0].What, "hf cache prune") {
		t.Errorf("kept %+v", kept)
	}
}
