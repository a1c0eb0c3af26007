package prepared

import (
	"os"
	"path/filepath"
	"testing"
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

func (f *fixture) open() *Cache {
	c, err := Open(f.root, "owner/repo", "abc", "1", []string{f.weights}, func(error) { f.warnings++ })
	if err != nil {
		f.t.Fatal(err)
	}
	return c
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
const formatOne = "gavel/1\n123456789\x83\x92\x06\xe3"

func TestAnEntryIsWrittenAndReadInFormatOne(t *testing.T) {
	f := newFixture(t)
	if !f.fill(f.open()) || f.fill(f.open()) {
		t.Error("the entry was not prepared exactly once")
	}
	if got, _ := os.ReadFile(f.open().Path("key")); string(got) != formatOne {
		t.Errorf("stored %q", got)
	}
}

func TestADamagedEntryIsRebuilt(t *testing.T) {
	for _, damaged := range []string{"", formatOne[:12], "gavel/2" + formatOne[7:], formatOne[:9] + "x" + formatOne[10:]} {
		f := newFixture(t)
		f.fill(f.open())
		f.write(f.open().Path("key"), damaged)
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
	f.write(f.weights, "second, and longer")
	if c := f.open(); !f.fill(c) || c.Recall("verdict", &verdict) {
		t.Error("an outdated entry was used")
	}
	if _, err := os.Stat(old.dir); err == nil {
		t.Error("the outdated entries are still there")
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
