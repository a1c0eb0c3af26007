package weights

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gavel/internal/testutil"
)

var unsafeNames = []string{"../x", "/x", "a/../../x", "a//b", `..\x`, ".", "a\nb", "a\x1b[0m", "a\x00"}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	want := put(t, filepath.Join(dir, "encoder/config.json"), "{}")
	source := Folder(dir)
	path, err := source.Fetch(t.Context(), "encoder/config.json")
	testutil.Check(err)
	size, local, err := source.Stat(t.Context(), "encoder/config.json")
	if err != nil || path != want || size != 2 || !local {
		t.Errorf("got %s, %d, %t, %v", path, size, local, err)
	}
	for _, c := range []struct {
		source     Source
		name, want string
		absent     bool
	}{
		{source, "head.pt", "has no file head.pt", true},
		{source, "encoder/config.json/x", "has no file", true},
		{source, "encoder", "not a regular file", false},
		{Folder(dir + "/nowhere"), "head.pt", "not a folder", false},
		{Folder(want), "head.pt", "not a folder", false},
	} {
		_, err := c.source.Fetch(t.Context(), c.name)
		if wantError(t, err, c.want); errors.Is(err, fs.ErrNotExist) != c.absent {
			t.Errorf("%v: matches ErrNotExist is not %t", err, c.absent)
		}
	}
	for _, name := range unsafeNames {
		_, err := source.Fetch(t.Context(), name)
		wantError(t, err, "not a safe file name")
	}
}

func TestABrokenLinkIsNotAnAbsentFile(t *testing.T) {
	dir := t.TempDir()
	testutil.Symlink(t, "gone", filepath.Join(dir, "broken"))
	_, err := Folder(dir).Fetch(t.Context(), "broken")
	if wantError(t, err, "link to a missing file"); errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v matches ErrNotExist", err)
	}
}

const threeShards = `{"weight_map": {"text.b": "2.st", "text.a": "1.st", "text.c": "2.st", "visual.a": "3.st"}}`

func isText(tensor string) bool { return strings.HasPrefix(tensor, "text.") }

func TestShardNames(t *testing.T) {
	dir := t.TempDir()
	_, err := ShardNames(t.Context(), Folder(dir), nil)
	if wantError(t, err, "neither"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v does not match ErrNotExist", err)
	}
	for index, want := range map[string]string{
		`{"weight_map": {"visual.a": "../x"}}`: "not a safe file name",
		`{"weight_map": {"visual.a": "x"}}`:    "none of the model's tensors",
		`{"weight_map": `:                      "not valid JSON",
		"\xff\xfe{\x00}\x00":                   "UTF-16",
	} {
		put(t, filepath.Join(dir, shardIndex), index)
		_, err := ShardNames(t.Context(), Folder(dir), isText)
		wantError(t, err, want)
	}

	put(t, filepath.Join(dir, shardIndex), "\ufeff"+threeShards+"\r\n")
	wantShards(t, Folder(dir), isText, "1.st", "2.st")
	wantShards(t, Folder(dir), nil, "1.st", "2.st", "3.st")
	put(t, filepath.Join(dir, singleFile), "")
	wantShards(t, Folder(dir), isText, singleFile)
}

func wantShards(t *testing.T, source Source, keep func(string) bool, want ...string) {
	t.Helper()
	if got, err := ShardNames(t.Context(), source, keep); err != nil || !slices.Equal(got, want) {
		t.Errorf("shards are %q, %v, want %q", got, err, want)
	}
}
