package weights

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gavel/internal/testutil"
)

const (
	oldCommit = "1111111aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	newCommit = "2222222bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
	// helloHash is what `echo hello | git hash-object --stdin` prints.
	helloHash = "ce013625030ba8dba906f756967f9e9ca394464a"
)

var (
	largeContent = strings.Repeat("0123456789abcdefg", 70_000)
	oddName      = oddFileName()
	largeHash    = fmt.Sprintf("%x", sha256.Sum256([]byte(largeContent)))
	fakeCommits  = map[string]map[string]string{
		oldCommit: {"config.json": "hello\n", oddName: "odd", "empty": "", "large": largeContent, shardIndex: threeShards},
		newCommit: {"config.json": "changed\n", oddName: "even", "large": largeContent},
	}
)

// oddFileName means something in a URL. No name on Windows has a question mark.
func oddFileName() string {
	if runtime.GOOS == "windows" {
		return "sub dir/a#%.txt"
	}
	return "sub dir/a#?%.txt"
}

// fakeHub serves owner/repo. Like the Hub, it redirects small files within itself and the large
// one to another server. As a mirror it answers directly and gives bare 404s.
type fakeHub struct {
	front, storage *httptest.Server
	repoDir        string

	lock     sync.Mutex
	mirror   bool
	refs     map[string]string
	requests []*http.Request
	// intercept may answer a request in the servers' place.
	intercept func(w http.ResponseWriter, r *http.Request) (answered bool)
}

func clearHubVariables(t *testing.T) {
	for _, name := range strings.Fields(`HF_HOME HF_HUB_CACHE HUGGINGFACE_HUB_CACHE XDG_CACHE_HOME HF_TOKEN HF_TOKEN_PATH
		HUGGING_FACE_HUB_TOKEN HF_HUB_DISABLE_IMPLICIT_TOKEN HF_HUB_OFFLINE TRANSFORMERS_OFFLINE HF_HUB_ETAG_TIMEOUT HF_HUB_DOWNLOAD_TIMEOUT`) {
		t.Setenv(name, "")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
}

func newFakeHub(t *testing.T) *fakeHub {
	f := &fakeHub{refs: map[string]string{"main": oldCommit, "v1.0": oldCommit, "refs/pr/1": newCommit, oldCommit[:8]: oldCommit}}
	f.front, f.storage = httptest.NewServer(f), httptest.NewServer(f)
	t.Cleanup(f.front.Close)
	t.Cleanup(f.storage.Close)
	clearHubVariables(t)
	t.Setenv("HF_ENDPOINT", f.front.URL+"/")
	f.repoDir = filepath.Join(CacheDir(), "models--owner--repo")
	return f
}

// eachStyle runs a test against the Hub's way of answering and a mirror's.
func eachStyle(t *testing.T, test func(*testing.T, *fakeHub)) {
	for name, mirror := range map[string]bool{"hub": false, "mirror": true} {
		t.Run(name, func(t *testing.T) {
			f := newFakeHub(t)
			f.change(func() { f.mirror = mirror })
			test(t, f)
		})
	}
}

func (f *fakeHub) change(apply func()) {
	f.lock.Lock()
	defer f.lock.Unlock()
	apply()
}

// answer lets handler answer the next count requests of a method, or all of them if count is -1.
func (f *fakeHub) answer(method string, count int, handler http.HandlerFunc) {
	f.change(func() {
		f.intercept = func(w http.ResponseWriter, r *http.Request) (answered bool) {
			f.change(func() {
				if answered = r.Method == method && count != 0; answered {
					count--
				}
			})
			if answered {
				handler(w, r)
			}
			return answered
		}
	})
}

// taken returns the requests of a method ("" for all) since the last call, and forgets all of them.
func (f *fakeHub) taken(method string) (requests []*http.Request) {
	f.change(func() {
		for _, r := range f.requests {
			if method == "" || r.Method == method {
				requests = append(requests, r)
			}
		}
		f.requests = nil
	})
	return requests
}

func (f *fakeHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.lock.Lock()
	f.requests = append(f.requests, r.Clone(r.Context()))
	intercept, mirror, refs := f.intercept, f.mirror, maps.Clone(f.refs)
	f.lock.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	serve := func(content, etag string) {
		w.Header().Set("ETag", strconv.Quote(etag))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
	missing := func(code string) {
		if mirror {
			w.Header().Del("X-Repo-Commit")
		} else {
			w.Header().Set("X-Error-Code", code)
		}
		w.WriteHeader(http.StatusNotFound)
	}
	if r.URL.Path == "/signed" {
		serve(largeContent, "the storage's own")
		return
	}
	path, redirected := strings.CutPrefix(r.URL.EscapedPath(), "/api/resolve-cache")
	path, found := strings.CutPrefix(path, "/owner/repo/resolve/")
	if !found {
		missing("RepoNotFound")
		return
	}
	revision, name, _ := strings.Cut(path, "/")
	revision, _ = url.PathUnescape(revision)
	name, _ = url.PathUnescape(name)
	commit := cmp.Or(refs[revision], revision)
	if fakeCommits[commit] == nil {
		missing("RevisionNotFound")
		return
	}
	w.Header().Set("X-Repo-Commit", commit)
	switch content, found := fakeCommits[commit][name]; {
	case !found:
		missing("EntryNotFound")
	case name == "large" && mirror:
		serve(content, largeHash)
	case name == "large":
		w.Header().Set("X-Linked-Etag", strconv.Quote(largeHash))
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(content)))
		http.Redirect(w, r, f.storage.URL+"/signed?secret=1", http.StatusFound)
	case mirror || redirected:
		serve(content, fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))))
	default:
		http.Redirect(w, r, "/api/resolve-cache"+r.URL.EscapedPath(), http.StatusTemporaryRedirect)
	}
}

func openHub(t *testing.T, revision string, options HubOptions) *hub {
	t.Helper()
	source, err := Hub("owner/repo", revision, options)
	testutil.Check(err)
	h := source.(*hub)
	h.client.heads.Delay, h.client.files.Delay = time.Millisecond, time.Millisecond
	return h
}

func openMain(t *testing.T) *hub { return openHub(t, "", HubOptions{}) }

func wantFile(t *testing.T, source Source, name, want string) {
	t.Helper()
	path, err := source.Fetch(t.Context(), name)
	testutil.Check(err)
	if got := contentOf(t, path); got != want {
		t.Errorf("%s holds %.20q (%d bytes), want %.20q (%d)", name, got, len(got), want, len(want))
	}
}

// wantFailure requires that a fetch fails, and matches kind (which may be nil) and no other sentinel.
func wantFailure(t *testing.T, source Source, name string, kind error, parts ...string) {
	t.Helper()
	_, err := source.Fetch(t.Context(), name)
	wantError(t, err, parts...)
	for _, sentinel := range []error{fs.ErrNotExist, ErrRefused, ErrOffline} {
		if errors.Is(err, sentinel) != errors.Is(kind, sentinel) {
			t.Errorf("error %q is not of exactly the kind %v", err, kind)
		}
	}
}
