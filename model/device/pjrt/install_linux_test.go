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
	pinned = map[string]map[string][]wheel{"cpu": {}, cuda12: {}, cuda13: {}}
	server, usual := httptest.NewServer(x), client
	client.Delay = time.Millisecond
	t.Cleanup(func() {
		server.Close()
		pinned, client = original, usual
	})
	t.Setenv("PIP_INDEX_URL", strings.Replace(server.URL, "//", "//user:secret@", 1)+"/simple/")
	return x
}

func (x *fakeIndex) pin(build, name string, files map[string][]byte) {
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
	pinned[build][platform] = append(pinned[build][platform], wheel{name, fmt.Sprintf("%x", sha256.Sum256(content.Bytes()))})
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
	x.pin("cpu", "xla_cpu_pjrt", map[string][]byte{cpuInWheel: cpuPlugin, "enough for a progress bar": make([]byte, 1<<20)})
	var installers sync.WaitGroup
	for range 3 {
		installers.Go(func() {
			if _, _, err := Install(t.Context(), "cpu", nil); err != nil {
				t.Error(err)
			}
		})
	}
	installers.Wait()
	path, fresh, err := Install(t.Context(), "cpu", nil)
	if located, _ := Locate(CPU, ""); err != nil || fresh || located != path || x.downloads.Load() != 1 {
		t.Fatalf("installed %s (fresh %t, %v) in %d downloads, and located %s", path, fresh, err, x.downloads.Load(), located)
	}

	put(t, path, "", cpuPlugin[:100])
	var log strings.Builder
	_, fresh, err = Install(t.Context(), "cpu", &log)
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
	x.pin(cuda12, "jax_cuda12_pjrt", map[string][]byte{cudaInWheel: cudaPlugin})
	x.pin(cuda12, "nvidia_all", map[string][]byte{"nvidia/cudnn/lib/libcudnn.so.9": nil, "nvidia/cuda_nvcc/bin/ptxas": nil})
	x.faulty = "nvidia"
	for want, fault := range map[string]http.HandlerFunc{
		"does not have the hash": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "other bytes") },
		"404":                    http.NotFound,
		"unexpected EOF":         func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "99") },
		"make room":              func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9000000000000000000") },
	} {
		x.fault = fault
		_, _, err := Install(t.Context(), "cuda", nil)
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
	if _, _, err := Install(ctx, "cuda", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt gave %v", err)
	}

	x.fault = nil
	_, _, err := Install(t.Context(), "cuda", nil)
	path, _ := Locate(CUDA, "")
	ptxas, missing := os.Stat(filepath.Join(OwnToolkit(path), "bin/ptxas"))
	if err != nil || missing != nil || ptxas.Mode()&0o100 == 0 || x.downloads.Load() != 2 {
		t.Errorf("got %v, %v after %d downloads", err, missing, x.downloads.Load())
	}
}

func TestTheDriverChoosesTheCUDABuild(t *testing.T) {
	emptyMachine(t)
	x := newFakeIndex(t)
	const cuDNN = "nvidia/cudnn/lib/libcudnn.so.9"
	x.pin(cuda12, "jax_cuda12_pjrt", map[string][]byte{cudaInWheel: cudaPlugin, cuDNN: nil})
	x.pin(cuda13, "jax_cuda13_pjrt", map[string][]byte{strings.Replace(cudaInWheel, "12", "13", 1): cuda13Plugin, cuDNN: nil})
	useDriver := func(newest int) { driverCUDA = func() int { return newest } }

	if _, _, err := Install(t.Context(), cuda13, nil); err != nil {
		t.Fatal(err)
	}
	useDriver(12)
	_, err := Locate(CUDA, "")
	expectError(t, err, "for CUDA 13", "run CUDA 12 at most", "gavel plugin install cuda")

	for newest, want := range map[int]string{0: "/cuda-1.0/", 12: "/cuda-1.0/", 13: "/cuda13-1.0/"} {
		useDriver(newest)
		installed, _, err := Install(t.Context(), "cuda", nil)
		if located, _ := Locate(CUDA, ""); err != nil || !strings.Contains(installed, want) || resolved(located) != resolved(installed) {
			t.Errorf("with CUDA %d, installed %s and located %s: %v", newest, installed, located, err)
		}
	}
	useDriver(11)
	_, err = Locate(CUDA, "")
	expectError(t, err, "upgrade NVIDIA's driver")
}

func TestInstallGivesUpOnASilentServer(t *testing.T) {
	emptyMachine(t)
	x := newFakeIndex(t)
	x.pin("cpu", "xla_cpu_pjrt", nil)
	x.fault = func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	client.IdleTimeout = 50 * time.Millisecond
	_, _, err := Install(t.Context(), "cpu", nil)
	expectError(t, err, "no data for 50ms")
}

func TestInstallRefusals(t *testing.T) {
	emptyMachine(t)
	x := newFakeIndex(t)
	install := func(name string) error {
		_, _, err := Install(t.Context(), name, nil)
		return err
	}
	expectError(t, install("tpu"), `"tpu"`, "cpu or cuda")
	expectError(t, install("cpu"), "no cpu plugin to install for linux/", "--device cpu")
	x.pin("cpu", "xla_cpu_pjrt", map[string][]byte{"../escaped": nil})
	expectError(t, install("cpu"), "lies outside")
	x.pin(cuda12, "jax_cuda12_pjrt", map[string][]byte{cudaInWheel: []byte("text")})
	expectError(t, install("cuda"), "not a shared library")
	pinned[cuda12][platform][0].file = "unlisted-1.0-py3-none-any.whl"
	expectError(t, install("cuda"), "does not list unlisted", "PIP_INDEX_URL")
	t.Setenv("PIP_INDEX_URL", "not an address")
	expectError(t, install("cpu"), "PIP_INDEX_URL")
}

func TestInstallsWhoseLocksDoNotMeet(t *testing.T) {
	emptyMachine(t)
	x := newFakeIndex(t)
	x.pin("cpu", "xla_cpu_pjrt", map[string][]byte{cpuInWheel: cpuPlugin})
	var overtaken atomic.Bool
	x.fault = func(w http.ResponseWriter, r *http.Request) {
		wheel := x.wheels[path.Base(r.URL.Path)]
		_, _ = w.Write(wheel[:10])
		w.(http.Flusher).Flush()
		if !overtaken.Swap(true) {
			folder, _ := installFolder("cpu")
			for r.Context().Err() == nil && glob([]string{folder + ".partial"}, "*.whl*") == nil {
				time.Sleep(time.Millisecond)
			}
			// The second locks a new file, as if it were on a machine that the first one's lock does not reach.
			removal := os.Remove(folder + ".lock")
			if _, _, err := Install(t.Context(), "cpu", nil); err != nil || removal != nil {
				t.Error(err, removal)
			}
		}
		_, _ = w.Write(wheel[10:])
	}
	plugin, _, err := Install(t.Context(), "cpu", nil)
	if content, _ := os.ReadFile(plugin); err != nil || !bytes.Equal(content, cpuPlugin) {
		t.Errorf("the slower install gave %v", err)
	}
}
