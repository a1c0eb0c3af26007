package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gavel/internal/testutil"
	"gavel/model/tiny"
)

const (
	layaCommit = "55cf4c4ebb4ebe31b2550e8bdf3bd21b99753851"
	mainCommit = "1111111111111111111111111111111111111111"
	tagCommit  = "2222222222222222222222222222222222222222"
)

// localHub serves the same files at every commit. main is mainCommit, and any
// other name tagCommit.
type localHub struct {
	cache, prepared string

	sync.Mutex
	files map[string][]byte // by owner/repo/name
	// ranges has the Range header of each download of a model.safetensors.
	ranges   []string
	requests int
	// faults answer the next requests for a model.safetensors, one each, by method.
	faults map[string][]hubFault
}

type hubFault func(w http.ResponseWriter, r *http.Request, content []byte)

func newLocalHub(t *testing.T) *localHub {
	h := &localHub{cache: t.TempDir(), prepared: t.TempDir(), files: map[string][]byte{}, faults: map[string][]hubFault{}}
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL, "HF_HUB_CACHE": h.cache, "GAVEL_CACHE_DIR": h.prepared,
		"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "CUDA_VISIBLE_DEVICES": "",
	} {
		t.Setenv(name, value)
	}
	h.publish("me/laya", tiny.Dir("laya-english"))
	return h
}

func (h *localHub) publish(place, dir string) {
	for name := range filesIn(dir) {
		h.put(path.Join(place, name), testutil.Must(os.ReadFile(filepath.Join(dir, name))))
	}
}

func (h *localHub) put(name string, content []byte) {
	h.Lock()
	defer h.Unlock()
	h.files[name] = content
}

// publishKev publishes an adapter whose head names the base me/base, and that base.
func (h *localHub) publishKev(repo string) {
	dir := tiny.Dir("kev-qwen3")
	h.publish(repo, dir)
	h.publish("me/base", filepath.Join(dir, "base"))
	old := testutil.Must(os.ReadFile(filepath.Join(dir, "head.pt")))
	var head bytes.Buffer
	archive := zip.NewWriter(&head)
	for _, file := range testutil.Must(zip.NewReader(bytes.NewReader(old), int64(len(old)))).File {
		data := testutil.Must(io.ReadAll(testutil.Must(file.Open())))
		// The pickle has the key "base", two bytes that memoise it, and two that repeat it as the value.
		if key := []byte("X\x04\x00\x00\x00base"); strings.HasSuffix(file.Name, "data.pkl") {
			value := bytes.Index(data, key) + len(key) + 2
			data = slices.Concat(data[:value], binary.LittleEndian.AppendUint32([]byte("X"), 7), []byte("me/base"), data[value+2:])
		}
		testutil.Must(testutil.Must(archive.CreateHeader(&zip.FileHeader{Name: file.Name})).Write(data))
	}
	testutil.Check(archive.Close())
	h.put(repo+"/head.pt", head.Bytes())
}

func (h *localHub) misbehave(method string, faults ...hubFault) {
	h.Lock()
	defer h.Unlock()
	h.faults[method] = faults
}

// seen returns what was asked since it was last called.
func (h *localHub) seen() (requests int, ranges []string) {
	h.Lock()
	defer h.Unlock()
	requests, ranges, h.requests, h.ranges = h.requests, h.ranges, 0, nil
	return requests, ranges
}

func (h *localHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	repo, rest, _ := strings.Cut(r.URL.Path[1:], "/resolve/")
	commit, name, _ := strings.Cut(rest, "/")
	if commit == "main" {
		commit = mainCommit
	} else if len(commit) != 40 {
		commit = tagCommit
	}
	answer := sendWhole
	h.Lock()
	h.requests++
	content, found := h.files[repo+"/"+name]
	if name == "model.safetensors" {
		if r.Method == http.MethodGet {
			h.ranges = append(h.ranges, r.Header.Get("Range"))
		}
		if faults := h.faults[r.Method]; len(faults) > 0 {
			answer, h.faults[r.Method] = faults[0], faults[1:]
		}
	}
	h.Unlock()
	w.Header().Set("X-Repo-Commit", commit)
	if !found {
		w.Header().Set("X-Error-Code", "EntryNotFound")
		w.WriteHeader(http.StatusNotFound)
		return
	}
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	answer(w, r, content)
}

func sendWhole(w http.ResponseWriter, r *http.Request, content []byte) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// sendStart promises the whole file, sends 1,000 bytes, and drops the connection.
func sendStart(w http.ResponseWriter, _ *http.Request, content []byte) {
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content[:1000])
	w.(http.Flusher).Flush()
}

func sendStatus(status int) hubFault {
	return func(w http.ResponseWriter, _ *http.Request, _ []byte) { w.WriteHeader(status) }
}

// filesIn gives the size of each file and link under dir, but for locks.
func filesIn(dir string) map[string]int64 {
	sizes := map[string]int64{}
	testutil.Check(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path.Ext(name) != ".lock" {
			sizes[name] = testutil.Must(entry.Info()).Size()
		}
		return err
	}))
	return sizes
}

// succeed runs a command that must work, and returns its output with single spaces.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	got := runGavel(t, ticketRequest, args...)
	if got.status != 0 {
		t.Fatalf("%q gave %+v", args, got)
	}
	return strings.Join(strings.Fields(got.stdout), " ")
}

func wantAnswerOffline(t *testing.T, spec string) {
	t.Helper()
	t.Setenv("HF_HUB_OFFLINE", "1")
	defer t.Setenv("HF_HUB_OFFLINE", "0")
	succeed(t, "ask", spec, "--device", "cpu")
}
