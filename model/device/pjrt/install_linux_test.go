package pjrt

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	cpuInWheel  = "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"
	cudaInWheel = "jax_plugins/xla_cuda12/xla_cuda_plugin.so"
)

// fakeIndex is a package index behind a password, whose wheels are the pinned ones.
type fakeIndex struct {
	wheels    map[string][]byte
	downloads atomic.Int32
	// fault, if set, answers for the wheels whose names start with faulty.
	fault  http.HandlerFunc
	faulty string
}

func newFakeIndex(t *testing.T) *fakeIndex {
	x, original := &fakeIndex{wheels: map[string][]byte{}}, pinned
	pinned = map[Kind]map[string][]wheel{CPU: {}, CUDA: {}}
	server, usual := httptest.NewServer(x), client
	client.Delay = time.Millisecond
	t.Cleanup(func() {
		server.Close()
		pinned, client = original, usual
	})
	t.Setenv("PIP_INDEX_URL", strings.Replace(server.URL, "//", "//user:secret@", 1)+"/simple/")
	return x
}

func (x *fakeIndex) pin(kind Kind, name string, files map[string][]byte) {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for path, data := range files {
		header := &zip.FileHeader{Name: path}
		header.SetMode(0o755)
		entry, _ := archive.CreateHeader(header)
		_, _ = entry.Write(data)
	}
	archive.Close()
	name += "-1.0-py3-none-any.whl"
	x.wheels[name] = content.Bytes()
	pinned[kind][platform] = append(pinned[kind][platform], wheel{name, fmt.Sprintf("%x", sha256.Sum256(content.Bytes()))})
}

func (x *fakeIndex) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	switch _, password, _ := r.BasicAuth(); {
	case password != "secret":
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/simple/"+name+"/" && !strings.Contains(name, "_"):
		fmt.Fprint(w, `<a href="other-0.9.whl">other</a>`)
		for file := range x.wheels {
			fmt.Fprintf(w, `<a href="../../files/%s#sha256=00">%[1]s</a>`, file)
		}
	case x.fault != nil && strings.HasPrefix(name, x.faulty):
		x.fault(w, r)
	default:
		x.downloads.Add(1)
		_, _ = w.Write(x.wheels[name])
	}
}

func TestInstallOnceAndRepair(t *testing.T) {
	emptyMachine(t)
	x := newFakeIndex(t)
	x.pin(CPU, "xla_cpu_pjrt", map[string][]byte{cpuInWheel: cpuPlugin, "enough for a progress bar": make([]byte, 1<<20)})
	var installers sync.WaitGroup
	for range 3 {
		installers.Go(func() {
			if _, _, err := Install(t.Context(), CPU, nil); err != nil {
				t.Error(err)
			}
		})
	}
	installers.Wait()
	path, fresh, err := Install(t.Context(), CPU, nil)
	if located, _ := Locate(CPU, ""); err != nil || fresh || located != path || x.downloads.Load() != 1 {
		t.Fatalf("installed %s (fresh %t, %v) in %d downloads, and located %s", path, fresh, err, x.downloads.Load(), located)
	}

	put(t, path, "", cpuPlugin[:100])
	var log strings.Builder
	_, fresh, err = Install(t.Context(), CPU, &log)
	if content, _ := os.ReadFile(path); err != nil || !fresh || !bytes.Equal(content, cpuPlugin) || !strings.Contains(log.String(), "xla-cpu-pjrt 1.0: ") {
		t.Errorf("the repair gave %t, %v and logged %q", fresh, err, &log)
	}
	if left := glob([]string{home()}, ".local/share/gavel/plugins/*.partial"); left != nil {
		t.Errorf("%v is left", left)
	}
}

func TestAFailedInstallLeavesNoPluginAndResumes(t *testing.T) {
	emptyMachine(t)
	x := newFakeIndex(t)
	x.pin(CUDA, "jax_cuda12_pjrt", map[string][]byte{cudaInWheel: cudaPlugin})
	x.pin(CUDA, "nvidia_all", map[string][]byte{"nvidia/cudnn/lib/libcudnn.so.9": nil, "nvidia/cuda_nvcc/bin/ptxas": nil})
	x.faulty = "nvidia"
	for want, fault := range map[string]http.HandlerFunc{
		"does not have the hash": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "other bytes") },
		"404":                    http.NotFound,
		"unexpected EOF":         func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99") },
		"make room":              func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9000000000000000000") },
	} {
		x.fault = fault
		_, _, err := Install(t.Context(), CUDA, nil)
		expectError(t, err, want)
		if found := Installed(CUDA); found != nil || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%v left %v", err, found)
		}
	}
	ctx, interrupt := context.WithCancel(t.Context())
	x.fault = func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	}
	if _, _, err := Install(ctx, CUDA, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt gave %v", err)
	}

	x.fault = nil
	_, _, err := Install(t.Context(), CUDA, nil)
	path, _ := Locate(CUDA, "")
	ptxas, missing := os.Stat(filepath.Join(path, "../../nvidia/bin/ptxas"))
	if err != nil || missing != nil || ptxas.Mode()&0o100 == 0 || x.downloads.Load() != 2 {
		t.Errorf("got %v, %v after %d downloads", err, missing, x.downloads.Load())
	}
}

func TestInstallGivesUpOnASilentServer(t *testing.T) {
	emptyMachine(t)
	x := newFakeIndex(t)
	x.pin(CPU, "xla_cpu_pjrt", nil)
	x.fault = func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	client.IdleTimeout = 50 * time.Millisecond
	_, _, err := Install(t.Context(), CPU, nil)
	expectError(t, err, "no data for 50ms")
}

func TestInstallRefusals(t *testing.T) {
	emptyMachine(t)
	x := newFakeIndex(t)
	install := func(kind Kind) error {
		_, _, err := Install(t.Context(), kind, nil)
		return err
	}
	expectError(t, install("tpu"), `"tpu"`, "cpu or cuda")
	expectError(t, install(CPU), "no cpu plugin to install for linux/", "--device cpu")
	x.pin(CPU, "xla_cpu_pjrt", map[string][]byte{"../escaped": nil})
	expectError(t, install(CPU), "lies outside")
	x.pin(CUDA, "jax_cuda12_pjrt", map[string][]byte{cudaInWheel: []byte("text")})
	expectError(t, install(CUDA), "not a shared library")
	pinned[CUDA][platform][0].file = "unlisted-1.0-py3-none-any.whl"
	expectError(t, install(CUDA), "does not list unlisted", "PIP_INDEX_URL")
	t.Setenv("PIP_INDEX_URL", "not an address")
	expectError(t, install(CPU), "PIP_INDEX_URL")
}

func TestInstallsWhoseLocksDoNotMeet(t *testing.T) {
	emptyMachine(t)
	x := newFakeIndex(t)
	x.pin(CPU, "xla_cpu_pjrt", map[string][]byte{cpuInWheel: cpuPlugin})
	var overtaken atomic.Bool
	x.fault = func(w http.ResponseWriter, r *http.Request) {
		wheel := x.wheels[path.Base(r.URL.Path)]
		_, _ = w.Write(wheel[:10])
		w.(http.Flusher).Flush()
		if !overtaken.Swap(true) {
			folder, _ := installFolder(CPU)
			for r.Context().Err() == nil && glob([]string{folder + ".partial"}, "*.whl*") == nil {
				time.Sleep(time.Millisecond)
			}
			// The second locks a new file, as if it were on a machine that the first one's lock does not reach.
			removal := os.Remove(folder + ".lock")
			if _, _, err := Install(t.Context(), CPU, nil); err != nil || removal != nil {
				t.Error(err, removal)
			}
		}
		_, _ = w.Write(wheel[10:])
	}
	plugin, _, err := Install(t.Context(), CPU, nil)
	if content, _ := os.ReadFile(plugin); err != nil || !bytes.Equal(content, cpuPlugin) {
		t.Errorf("the slower install gave %v", err)
	}
}
