package prepared

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"
)

func TestTheFingerprintIsOfTheContentAlone(t *testing.T) {
	// From `printf first | sha256sum | cut -c-64 | sha256sum`.
	const want = "12ec6fd965a2be77f2b9a7d105b2e661cb64e485cd234c1ca371ca1ca9ba10dc"
	if got := newFixture(t).identify().Fingerprint(); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAStoredHashStandsOnlyWhileTheFileIsUntouched(t *testing.T) {
	f := newFixture(t)
	testutil.Check(os.Truncate(f.weights, smallFile))
	f.settle()
	first := f.identify().files[0]

	planted := first
	planted.SHA256 = "planted"
	(&Cache{dir: filepath.Join(f.root, "hashes")}).Remember(f.weights, planted)
	if f.identify().files[0] != planted {
		t.Error("an untouched file was read again")
	}
	f.rewrite()
	if got := f.identify().files[0].SHA256; got == first.SHA256 || got == planted.SHA256 {
		t.Errorf("rewritten weights kept the hash %s", got)
	}
}

func TestABlobsNameIsItsHashUntilItChanges(t *testing.T) {
	f := newFixture(t)
	name := strings.Repeat("ab", 32)
	blob := filepath.Join(t.TempDir(), "blobs", name)
	testutil.Check(os.Mkdir(filepath.Dir(blob), 0o755))
	testutil.Check(os.Rename(f.weights, blob))
	testutil.Check(os.Truncate(blob, smallFile))
	testutil.Symlink(t, blob, f.weights)
	f.settle()
	if got := f.identify().files[0].SHA256; got != name {
		t.Errorf("the blob was read: %s", got)
	}
	f.rewrite()
	if f.identify().files[0].SHA256 == name {
		t.Error("a rewritten blob kept its hash")
	}
}
