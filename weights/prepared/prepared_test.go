package prepared

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gavel/internal/testutil"
)

type fixture struct {
	t             *testing.T
	root, weights string
	warnings      int
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, root: t.TempDir(), weights: filepath.Join(t.TempDir(), "weights")}
	f.write(f.weights, "first")
	return f
}

func (f *fixture) write(path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) read(path string) string { return string(testutil.Must(os.ReadFile(path))) }

func (f *fixture) identify() *Content {
	return testutil.Must(Identify(f.t.Context(), f.root, []string{f.weights}))
}

func (f *fixture) open() *Cache {
	return f.identify().OpenCache(f.root, "owner/repo", "abc", "1", func(error) { f.warnings++ })
}

// rewrite changes the weights' last byte, and keeps their inode, size and time.
func (f *fixture) rewrite() {
	before := testutil.Must(os.Stat(f.weights))
	f.write(f.weights, f.read(f.weights)[:before.Size()-1]+"!")
	testutil.Check(os.Chtimes(f.weights, time.Time{}, before.ModTime()))
}

// settle waits until a write would give the weights another change time.
func (f *fixture) settle() {
	for !isSettled(testutil.Must(stampOf(f.weights))) {
		time.Sleep(10 * time.Millisecond)
	}
}

// fill reports whether the entry had to be prepared.
func (f *fixture) fill(c *Cache) (prepared bool) {
	parts := [][]byte{make([]byte, 5), make([]byte, 4)}
	c.Fill("key", parts, func() { prepared = copy(parts[0], "12345")+copy(parts[1], "6789") > 0 })
	if got := string(parts[0]) + string(parts[1]); got != "123456789" {
		f.t.Fatalf("filled with %q", got)
	}
	return prepared
}

// The checksum is the standard check value of CRC-32C.
const dataAndChecksum = "123456789\x83\x92\x06\xe3"

func TestAnEntryIsPreparedOnce(t *testing.T) {
	f := newFixture(t)
	if !f.fill(f.open()) || f.fill(f.open()) {
		t.Error("the entry was not prepared exactly once")
	}
	got := f.read(f.open().Path("key"))
	if !strings.HasPrefix(got, "gavel/2\n") || got[64:] != dataAndChecksum {
		t.Errorf("stored %q", got)
	}
}

func TestADamagedEntryIsRebuilt(t *testing.T) {
	f := newFixture(t)
	f.fill(f.open())
	sound := f.read(f.open().Path("key"))
	for _, damaged := range []string{"", sound[:68], "gavel/1\n" + dataAndChecksum, sound[:65] + "x" + sound[66:]} {
		f.write(f.open().Path("key"), damaged)
		if data, _ := f.open().Map("key", 9); data != nil {
			t.Errorf("%q was mapped", damaged)
		}
		if !f.fill(f.open()) || f.fill(f.open()) {
			t.Errorf("%q was not rebuilt exactly once", damaged)
		}
	}
}

func TestChangedWeightsOutdateAndDeleteTheirEntries(t *testing.T) {
	f := newFixture(t)
	old := f.open()
	f.fill(old)
	old.Remember("verdict", 7)
	var verdict int
	if !old.Recall("verdict", &verdict) || verdict != 7 {
		t.Errorf("recalled %d", verdict)
	}
	f.rewrite()
	if c := f.open(); !f.fill(c) || c.Recall("verdict", &verdict) {
		t.Error("an outdated entry was used")
	}
	if _, err := os.Stat(old.dir); err == nil {
		t.Error("the outdated entries are still there")
	}
}

func TestAnEntryServesOnlyItsKeyAndCheckpoint(t *testing.T) {
	f := newFixture(t)
	c := f.open()
	c.Fill("other", [][]byte{make([]byte, 5), make([]byte, 4)}, func() {})
	testutil.Check(os.Rename(c.Path("other"), c.Path("key")))
	if !f.fill(c) {
		t.Error("another key's entry was used")
	}

	entry := f.read(c.Path("key"))
	f.rewrite()
	c = f.open()
	f.fill(c)
	f.write(c.Path("key"), entry)
	if !f.fill(c) {
		t.Error("another checkpoint's entry was used")
	}
}

func TestNothingIsStoredOnceTheWeightsHaveBeenReplaced(t *testing.T) {
	f := newFixture(t)
	f.settle()
	c := f.open()
	testutil.Check(os.Chmod(f.weights, 0o600))
	if err := c.content.Check(t.Context()); err != nil {
		t.Errorf("a chmod gave %v", err)
	}
	f.settle()
	f.rewrite()
	f.fill(c)
	if _, err := os.Stat(c.Path("key")); err == nil || c.content.Check(t.Context()) == nil {
		t.Error("the change went unseen")
	}
}

func TestAFolderThatCannotBeWrittenWarnsOnce(t *testing.T) {
	f := newFixture(t)
	f.root = f.weights
	c := f.open()
	if first, second := f.fill(c), f.fill(c); !first || !second || f.warnings != 1 {
		t.Errorf("%d warnings", f.warnings)
	}
}

func TestAMappedEntryOutlivesItsNameButNotAWrite(t *testing.T) {
	f := newFixture(t)
	c := f.open()
	f.fill(c)
	testutil.Check(os.Chtimes(c.Path("key"), time.Time{}, time.Now().Add(-time.Minute)))
	data, unmap := c.Map("key", 9)
	moved := filepath.Join(f.root, "moved")
	testutil.Check(os.Rename(c.Path("key"), moved))
	if err := c.CheckMapped(); string(data) != "123456789" || err != nil {
		t.Errorf("mapped %q, %v", data, err)
	}
	refusal := os.WriteFile(moved, []byte(strings.Replace(f.read(moved), "345", "543", 1)), 0o644)
	if refusal == nil && c.CheckMapped() == nil { // Windows refuses.
		t.Error("the write went unseen")
	}
	unmap()
	if err := c.CheckMapped(); err != nil {
		t.Errorf("with nothing mapped: %v", err)
	}
}
