package weights

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"
)

// wantError requires a one-line error that has every one of the parts.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
	if strings.ContainsAny(err.Error(), "\n\r\x1b") {
		t.Errorf("error %q is not one plain line", err)
	}
}

func put(t testing.TB, path, content string) string {
	t.Helper()
	testutil.Check(os.MkdirAll(filepath.Dir(path), 0o777))
	testutil.Check(os.WriteFile(path, []byte(content), 0o666))
	return path
}

func tempFile(t testing.TB, content string) string {
	t.Helper()
	return put(t, filepath.Join(t.TempDir(), "file"), content)
}

func contentOf(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testutil.Check(err)
	return string(data)
}

func openSet(t testing.TB, paths ...string) *Set {
	t.Helper()
	set, err := OpenSafetensors(paths...)
	testutil.Check(err)
	t.Cleanup(func() { testutil.Check(set.Close()) })
	return set
}

func tensorOf(t testing.TB, set *Set, name string) Tensor {
	t.Helper()
	tensor, ok := set.Tensor(name)
	if !ok {
		t.Fatalf("no tensor %q among %q", name, set.Names())
	}
	return tensor
}

func wantPanic(t *testing.T, what string, f func()) {
	t.Helper()
	defer func() {
		if recover() == nil {
			t.Errorf("%s did not panic", what)
		}
	}()
	f()
}
