package pjrt

import (
	"os"
	"path/filepath"
	"testing"
)

func TestKeepAutotuningAddsToTheUsersFlags(t *testing.T) {
	root := t.TempDir()
	file := filepath.Join(root, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		flags, root, want string
		fails             bool
	}{
		{"--a=1", root + `/my "cache"`, "--a=1 " + autotuneFlag + `="` + root + `/my \"cache\"/autotune"`, false},
		{autotuneFlag + "=/theirs", root, autotuneFlag + "=/theirs", false},
		{"--a=1", file, "--a=1", true},
	} {
		t.Setenv("XLA_FLAGS", c.flags)
		if err := KeepAutotuning(c.root); (err != nil) != c.fails || os.Getenv("XLA_FLAGS") != c.want {
			t.Errorf("under %s: got %s, %v; want %s", c.root, os.Getenv("XLA_FLAGS"), err, c.want)
		}
	}
}
