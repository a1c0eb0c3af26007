package weights

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"gavel/internal/testutil"
)

func sendStatus(status int, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
	}
}

// rejectTokens answers requests that have a token as the Hub does a stale one. anonymous, if set, answers the rest.
func (f *fakeHub) rejectTokens(anonymous http.HandlerFunc) {
	f.change(func() {
		f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			answer := anonymous
			if r.Header.Get("Authorization") != "" {
				answer = sendStatus(401, "X-Error-Message", "Invalid credentials in Authorization header")
			}
			if answer != nil {
				answer(w, r)
			}
			return answer != nil
		}
	})
}

func TestAPublicRepositoryIsReadDespiteAStaleToken(t *testing.T) {
	eachStyle(t, func(t *testing.T, f *fakeHub) {
		t.Setenv("HF_TOKEN", "stale")
		f.rejectTokens(nil)
		var log strings.Builder
		source := openHub(t, "", HubOptions{Progress: &log})
		wantFailure(t, source, "absent", fs.ErrNotExist)
		wantFile(t, source, "config.json", "hello\n")
		f.taken("")
		wantFile(t, source, "large", largeContent)
		for _, r := range f.taken("") {
			if r.Header.Get("Authorization") != "" {
				t.Errorf("the token was sent again, for %s", r.URL)
			}
		}
		if strings.Count(log.String(), "rejected the token") != 1 {
			t.Errorf("the log was %q", &log)
		}
	})
}

func TestAPrivateRepositoryBlamesAStaleToken(t *testing.T) {
	for _, status := range []int{401, 404} {
		f := newFakeHub(t)
		t.Setenv("HF_TOKEN", "stale")
		f.rejectTokens(sendStatus(status, "X-Error-Code", "RepoNotFound"))
		wantFailure(t, openMain(t), "config.json", ErrRefused, "Invalid credentials", "renew the token")
		if got := len(f.taken("")); got != 2 {
			t.Errorf("%d requests, want one with the token and one without", got)
		}
	}
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	newFakeHub(t).answer(http.MethodHead, 1, sendStatus(429, "RateLimit", `"resolvers";r=0;t=0`))
	start := time.Now()
	wantFile(t, openMain(t), "config.json", "hello\n")
	if waited := time.Since(start); waited < time.Second {
		t.Errorf("waited %s, want the second that the header may have rounded away", waited)
	}
}

type writerFunc func(string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func TestRateLimitIsAnnouncedOrRefused(t *testing.T) {
	for _, method := range []string{http.MethodHead, http.MethodGet} {
		f := newFakeHub(t)
		f.answer(method, -1, sendStatus(429, "RateLimit", `"resolvers"; r=0; t=300`))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		var log string
		_, err := openHub(t, "", HubOptions{Progress: writerFunc(func(line string) { log += line; cancel() })}).Fetch(ctx, "config.json")
		if !errors.Is(err, context.Canceled) || !strings.Contains(log, "waiting 5m1s") {
			t.Errorf("%s gave %v and logged %q", method, err, log)
		}

		f.answer(method, -1, sendStatus(429, "RateLimit", `"resolvers";r=0;t=3599`))
		wantFailure(t, openMain(t), "config.json", nil, "a wait of 1h0m0s")
		f.answer(method, 1, sendStatus(429, "RateLimit", `"resolvers";r=10;t=3599`))
		wantFile(t, openMain(t), "config.json", "hello\n")
	}
}

func TestTheHubsReasonIsShownPlainAndShort(t *testing.T) {
	for _, method := range []string{http.MethodHead, http.MethodGet} {
		for _, status := range []int{400, 403, 429, 503} {
			newFakeHub(t).answer(method, -1, sendStatus(status, "X-Error-Message", "Access is disabled.\u009b2J\u202e"+strings.Repeat("x", 5000)))
			_, err := openMain(t).Fetch(t.Context(), "config.json")
			if wantError(t, err, `Access is disabled.\u009b2J\u202ex`); len(err.Error()) > 700 {
				t.Errorf("the error has %d bytes", len(err.Error()))
			}
		}
	}
}

func TestAHeadNeedsNoSize(t *testing.T) {
	f := newFakeHub(t)
	f.answer(http.MethodHead, -1, sendStatus(200, "X-Repo-Commit", oldCommit, "ETag", largeHash))
	source := openMain(t)
	if size, local, err := source.Stat(t.Context(), "large"); size != 0 || local || err != nil {
		t.Errorf("Stat = %d, %t, %v", size, local, err)
	}
	put(t, f.largeBlob()+".incomplete", largeContent[:1000])
	wantFile(t, source, "large", largeContent)
	f.wantLastRange(t, "bytes=1000-")
	if !testutil.HasLinks(t) {
		return // Then no two entries share a blob.
	}
	if size, local, err := source.Stat(t.Context(), "same contents"); size != int64(len(largeContent)) || !local || err != nil {
		t.Errorf("Stat = %d, %t, %v", size, local, err)
	}
}

func TestARefusalPointsToAMirrorOrAFolder(t *testing.T) {
	for _, method := range []string{http.MethodHead, http.MethodGet} {
		for status, kind := range map[int]error{401: ErrRefused, 403: ErrRefused, 503: ErrOffline} {
			newFakeHub(t).answer(method, -1, sendStatus(status))
			wantFailure(t, openMain(t), "large", kind, "HF_ENDPOINT to a mirror", "a folder")
		}
	}
}

func (f *fakeHub) unfinished() []string {
	files, _ := filepath.Glob(f.largeBlob() + "*.incomplete")
	return files
}

// startReplica runs a download until 1,000 bytes are on the disk. end lets it have the rest, and waits for it.
func (f *fakeHub) startReplica(t *testing.T, rest string) (end func() error) {
	goOn, ended := make(chan struct{}), make(chan error, 1)
	f.answer(http.MethodGet, 1, func(w http.ResponseWriter, r *http.Request) {
		sendStart(w, r)
		select {
		case <-goOn:
			_, _ = io.WriteString(w, rest)
		case <-r.Context().Done():
		}
	})
	source := openMain(t)
	go func() {
		_, err := source.Fetch(t.Context(), "large")
		ended <- err
	}()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if files := f.unfinished(); len(files) == 1 {
			if size, _ := fileSize(files[0]); size == 1000 {
				break
			}
		}
	}
	// The next process locks a new file, as if it were on a machine that this lock does not reach.
	testutil.Check(os.RemoveAll(filepath.Join(CacheDir(), ".locks")))
	return func() error {
		close(goOn)
		return <-ended
	}
}

func TestReplicasWhoseLocksDoNotMeet(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a lock that is held cannot be deleted")
	}
	for _, rest := range []string{largeContent[1000:], strings.Repeat("x", len(largeContent)-1000)} {
		f := newFakeHub(t)
		end := f.startReplica(t, rest)
		wantFile(t, openMain(t), "large", largeContent)
		f.wantLastRange(t, "bytes=1000-") // which is also how a killed download is resumed
		if err := end(); err != nil {
			t.Errorf("the slower replica failed: %v", err)
		}
		wantFile(t, openMain(t), "large", largeContent)
		if left := f.unfinished(); left != nil {
			t.Errorf("left %v", left)
		}
	}
}

func TestKilledDownloadsDoNotPileUp(t *testing.T) {
	f := newFakeHub(t)
	for _, size := range []int{2000, 5000, 3000} {
		name := f.largeBlob() + ".gavel-" + strconv.Itoa(size) + ".incomplete"
		put(t, name, largeContent[:size])
		testutil.Check(os.Chtimes(name, time.Time{}, time.Now().Add(-time.Hour)))
	}
	f.answer(http.MethodGet, 1, sendStatus(403))
	wantFailure(t, openMain(t), "large", ErrRefused)
	if left := f.unfinished(); len(left) != 1 {
		t.Errorf("left %v", left)
	}
	wantFile(t, openMain(t), "large", largeContent)
	f.wantLastRange(t, "bytes=5000-")
}
