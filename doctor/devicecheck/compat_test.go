package devicecheck

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// No command reads these files, so the format is held by reading one and saving it again.
func TestCompatResultFile(t *testing.T) {
	read := func(path string, into any) {
		text, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(text, into)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	released, saved := "../../scripts/checks/compat/release/files/check-device.json", filepath.Join(t.TempDir(), "saved.json")
	var r result
	read(released, &r)
	if err := r.save(saved); err != nil {
		t.Fatal(err)
	}
	var want, got any
	read(released, &want)
	read(saved, &got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the release's file (-) and today's (+):\n%s", diff)
	}
}
