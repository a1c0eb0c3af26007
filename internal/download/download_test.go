package download

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gavel/internal/testutil"
)

// The tests of weights and of the plugin's installer cover faulty servers and disks.

var content = strings.Repeat("0123456789abcdefg", 1000)

func serveContent(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
}

func served(t *testing.T, handler http.HandlerFunc) File {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return File{
		URL: server.URL, Path: filepath.Join(t.TempDir(), "archive"),
		Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Size: int64(len(content)),
	}
}

func wantWhole(t *testing.T, f File, err error) {
	t.Helper()
	if got, _ := os.ReadFile(f.Path); err != nil || string(got) != content {
		t.Errorf("got %d of %d bytes, and %v", len(got), len(content), err)
	}
}

func TestGetDownloadsOnce(t *testing.T) {
	var requests atomic.Int32
	f := served(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		serveContent(w, r)
	})
	f.Path = filepath.Join(f.Path, "in", "new", "folders")
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() { wantWhole(t, f, Get(t.Context(), f)) })
	}
	if callers.Wait(); requests.Load() != 1 {
		t.Errorf("%d requests, want 1", requests.Load())
	}
}

func TestGetNamesARefusal(t *testing.T) {
	f := served(t, http.NotFound)
	if err := Get(t.Context(), f); !strings.Contains(fmt.Sprint(err), "HTTP 404") {
		t.Errorf("got %v", err)
	}
}

func TestAFileOfUnknownSizeResumes(t *testing.T) {
	for _, left := range []string{content[:100], content, content + "x", "junk"} {
		var first atomic.Value
		f := served(t, func(w http.ResponseWriter, r *http.Request) {
			first.CompareAndSwap(nil, r.Header.Get("Range"))
			serveContent(w, r)
		})
		f.Size = -1
		testutil.Check(os.WriteFile(f.Path+".incomplete", []byte(left), 0o666))
		wantWhole(t, f, Get(t.Context(), f))
		if want := fmt.Sprintf("bytes=%d-", len(left)); first.Load() != want {
			t.Errorf("the first range was %q, want %q", first.Load(), want)
		}
	}
}

func TestAnEarlyEndIsResumed(t *testing.T) {
	f := served(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") == "" {
			fmt.Fprint(w, content[:100])
			return
		}
		serveContent(w, r)
	})
	wantWhole(t, f, Client{Delay: time.Millisecond}.Fetch(t.Context(), f))
}

func TestALeftoverLongerThanTheFileIsDropped(t *testing.T) {
	f := served(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, content) })
	f.Size = -1
	testutil.Check(os.WriteFile(f.Path+unfinished, []byte(content+"x"), 0o666))
	wantWhole(t, f, Get(t.Context(), f))
}
