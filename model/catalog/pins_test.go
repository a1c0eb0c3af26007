package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gavel/internal/testutil"
	"gavel/model/device"
	"gavel/model/tiny"
	"gavel/weights"
)

// kevTags has the commit that the tag v1.0 names in each repository.
var kevTags = map[string]string{
	"kev-0.8b": "bf75a6a8848ea6960ff2ed108d9ed44c2941174f",
	"kev-4b":   "6cfce5c2fa4b4bd64026336ab649c5ca78857d52",
	"kev-27b":  "af0e6d551bdc2cc724f3e9d7a8bee1cd4fb8f7bf",
	"kev-9b":   "db029f08b290afd9fee4aa4bbcd9ae48602d1eb0",
}

func TestACatalogNameAsksForACommit(t *testing.T) {
	for name, commit := range kevTags {
		if _, at, err := parse(name); err != nil || at.revision != commit {
			t.Errorf("%s is at %q (%v), want %s", name, at.revision, err, commit)
		}
	}
}

func TestAModelPulledAtItsTagIsTheCatalogs(t *testing.T) {
	options := Options{Device: device.CPU, Precision: "int8", CacheDir: t.TempDir()}
	hub, _ := serveHub(t, map[string]string{"jaredpalmer/kev-4b": tiny.Dir("kev-full")})
	testutil.Check(testutil.Must(Open(t.Context(), "kev-4b@v1.0", options)).Close())
	hub.Close()
	t.Setenv("HF_HUB_OFFLINE", "1")

	testutil.Check(testutil.Must(Open(t.Context(), "kev-4b", options)).Close())
	listed := testutil.Must(List(t.Context(), options)).Models
	if len(listed) != len(Names()) || listed[slices.Index(Names(), "kev-4b")].State != Cached {
		t.Errorf("listed %+v", listed)
	}
	testutil.Must(Remove(t.Context(), "kev-4b", options))
	if _, err := os.Stat(filepath.Join(weights.CacheDir(), "models--jaredpalmer--kev-4b")); err == nil {
		t.Error("the checkpoint is left")
	}
	if left := testutil.Must(List(t.Context(), options)).OtherPrepared; left > 0 {
		t.Errorf("%d bytes of prepared weights are left", left)
	}
}
