package weights

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"gavel/internal/download"
	"gavel/internal/testutil"
)

// sendStart promises the large file, ignoring any range, and sends only its first 1,000 bytes.
func sendStart(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", strconv.Itoa(len(largeContent)))
	_, _ = io.WriteString(w, largeContent[:1000])
	w.(http.Flusher).Flush()
}

func sendText(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }
}

func (f *fakeHub) largeBlob() string { return filepath.Join(f.repoDir, "blobs", largeHash) }

// wantNothingTrusted requires that a later run has to download the file, and that it can.
func (f *fakeHub) wantNothingTrusted(t *testing.T, name string) {
	t.Helper()
	f.answer("", 0, nil)
	if _, local, err := openHub(t, oldCommit, HubOptions{}).Stat(t.Context(), name); local || err != nil {
		t.Errorf("after the failure, local is %t (%v)", local, err)
	}
	wantFile(t, openMain(t), name, fakeCommits[oldCommit][name])
}

func (f *fakeHub) wantLastRange(t *testing.T, want string) {
	t.Helper()
	requests := f.taken(http.MethodGet)
	if got := requests[len(requests)-1].Header.Get("Range"); got != want {
		t.Errorf("the last range was %q, want %q", got, want)
	}
}

func TestDroppedConnectionResumes(t *testing.T) {
	eachStyle(t, func(t *testing.T, f *fakeHub) {
		f.answer(http.MethodGet, 2, sendStart)
		var shown strings.Builder
		wantFile(t, openHub(t, "", HubOptions{Progress: &shown}), "large", largeContent)
		f.wantLastRange(t, "bytes=1000-")
		if !strings.HasSuffix(shown.String(), "large: 1.2 MB of 1.2 MB\n") {
			t.Errorf("the progress was %q", shown.String())
		}
	})
}

func TestLaterRunResumes(t *testing.T) {
	f := newFakeHub(t)
	f.answer(http.MethodGet, -1, sendStart)
	wantFailure(t, openMain(t), "large", ErrOffline, "try again")
	f.wantNothingTrusted(t, "large")
	f.wantLastRange(t, "bytes=1000-")
}

func TestServerMayIgnoreRanges(t *testing.T) {
	f := newFakeHub(t)
	put(t, f.largeBlob()+".incomplete", largeContent[:1000])
	f.answer(http.MethodGet, -1, sendText(largeContent))
	wantFile(t, openMain(t), "large", largeContent)
	f.wantLastRange(t, "bytes=1000-")
}

func TestSilentServerIsLeft(t *testing.T) {
	f := newFakeHub(t)
	f.answer(http.MethodGet, -1, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.02")
	wantFailure(t, openMain(t), "large", ErrOffline, "no data for 20ms")
}

func TestBusyServerIsRetried(t *testing.T) {
	for method, status := range map[string]int{http.MethodHead: 429, http.MethodGet: 502} {
		newFakeHub(t).answer(method, download.Attempts-1, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		wantFile(t, openMain(t), "large", largeContent)
	}
}

func TestWrongContentsAreDiscarded(t *testing.T) {
	for name, content := range map[string]string{"config.json": "jello\n", "large": "x" + largeContent[1:]} {
		f := newFakeHub(t)
		f.answer(http.MethodGet, -1, sendText(content))
		wantFailure(t, openMain(t), name, nil, "does not have the hash")
		f.wantNothingTrusted(t, name)
	}
}

func TestLeftoversAreNotTrusted(t *testing.T) {
	for _, suffix := range []string{"", ".incomplete"} {
		for _, content := range []string{"junk", "x" + largeContent[1:], largeContent + "x"} {
			f := newFakeHub(t)
			put(t, f.largeBlob()+suffix, content)
			wantFile(t, openMain(t), "large", largeContent)
			stored := testutil.Must(filepath.EvalSymlinks(filepath.Join(f.repoDir, "snapshots", oldCommit, "large")))
			testutil.Check(os.Remove(stored)) // which leaves a broken link, where there are links
			f.wantNothingTrusted(t, "large")
		}
	}
}

func TestFreeDiskIsCheckedFirst(t *testing.T) {
	f := newFakeHub(t)
	f.answer(http.MethodHead, 1, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Repo-Commit", oldCommit)
		w.Header().Set("ETag", largeHash)
		w.Header().Set("X-Linked-Size", "9000000000000000000")
	})
	wantFailure(t, openMain(t), "large", nil, "needs 9.0 EB", "B free", "HF_HUB_CACHE")
	if len(f.taken(http.MethodGet)) > 0 {
		t.Error("the download began")
	}
}

func TestConcurrentFetchesDownloadOnce(t *testing.T) {
	f := newFakeHub(t)
	f.change(func() { f.mirror = true })
	var group errgroup.Group
	for range 3 {
		source := openMain(t)
		for range 2 {
			group.Go(func() error {
				path, err := source.Fetch(t.Context(), "large")
				if data, _ := os.ReadFile(path); err == nil && string(data) != largeContent {
					return fmt.Errorf("%s is not whole", path)
				}
				return err
			})
		}
	}
	testutil.Check(group.Wait())
	if got := len(f.taken(http.MethodGet)); got != 1 {
		t.Errorf("%d downloads, want 1", got)
	}
}

type cancelOnWrite context.CancelFunc

func (c cancelOnWrite) Write(p []byte) (int, error) {
	c()
	return len(p), nil
}

func TestCancelEndsADownloadOrItsWaitForTheLock(t *testing.T) {
	for _, held := range []bool{false, true} {
		f := newFakeHub(t)
		other := newRepoCache("owner/repo").Lock(largeHash)
		testutil.Check(os.MkdirAll(filepath.Dir(other.Path()), 0o777))
		if held {
			testutil.Check(other.Lock())
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		_, err := openHub(t, "", HubOptions{Progress: cancelOnWrite(cancel)}).Fetch(ctx, "large")
		if !errors.Is(err, context.Canceled) {
			t.Errorf("with the lock held %t: %v", held, err)
		}
		testutil.Check(other.Close())
		f.wantNothingTrusted(t, "large")
	}
}
