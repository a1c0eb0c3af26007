package catalog

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/device"
	"gavel/model/tiny"
	"gavel/weights"
)

// serveHub serves folders under the given repository paths, and 403 elsewhere.
func serveHub(t *testing.T, folders map[string]string) (hub *httptest.Server, downloads *[]string) {
	downloads = new([]string)
	hub = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		repo, rest, _ := strings.Cut(r.URL.Path[1:], "/resolve/")
		revision, name, _ := strings.Cut(rest, "/")
		if revision == "v1.0" {
			revision = kevTags[path.Base(repo)]
		} else if len(revision) != 40 {
			revision = strings.Repeat("a", 40)
		}
		for place, dir := range folders {
			if file, ok := strings.CutPrefix(repo+"/"+name, place+"/"); ok {
				w.Header().Set("X-Repo-Commit", revision)
				data, err := os.ReadFile(filepath.Join(dir, file))
				if err != nil {
					w.Header().Set("X-Error-Code", "EntryNotFound")
					w.WriteHeader(http.StatusNotFound)
					return
				}
				if r.Method == http.MethodGet {
					*downloads = append(*downloads, name)
				}
				w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
				http.ServeContent(w, r, "", time.Time{}, strings.NewReader(string(data)))
				return
			}
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(hub.Close)
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HOME", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "")
	t.Setenv("HF_TOKEN", "")
	return hub, downloads
}

func TestACatalogNameIsPulledAndThenOpensWithNoNetwork(t *testing.T) {
	hub, downloads := serveHub(t, map[string]string{
		"convaiinnovations/laya/multilingual": tiny.Dir("laya-multilingual"), "jaredpalmer/kev-4b": tiny.Dir("kev-full"),
	})
	for _, spec := range []string{"laya-multilingual", "kev-4b"} {
		testutil.Must(Pull(t.Context(), spec, Options{}))
	}
	if len(*downloads) != 5+4 {
		t.Errorf("downloaded %v", *downloads)
	}
	if _, err := Open(t.Context(), "laya", Options{}); !errors.Is(err, weights.ErrRefused) {
		t.Errorf("a refused download gave %v", err)
	}
	hub.Close()
	for spec, want := range map[string]model.Info{
		"laya-multilingual": {Name: "laya-multilingual", Family: "laya", Source: "convaiinnovations/laya/multilingual@55cf4c4e", Revision: "55cf4c4ebb4ebe31b2550e8bdf3bd21b99753851"},
		"mine=kev-4b":       {Name: "mine", Family: "kev", Source: "jaredpalmer/kev-4b@6cfce5c2", Revision: kevTags["kev-4b"]},
	} {
		m := testutil.Must(Open(t.Context(), spec, Options{Device: device.CPU}))
		want.Device, want.Precision = "cpu", "fp32"
		want.Fingerprint = testutil.Must(Fingerprint(t.Context(), spec, Options{}))
		if got := m.Info(); got != want || len(got.Fingerprint) != 64 {
			t.Errorf("got %+v, want %+v", got, want)
		}
		testutil.Must(model.Decide(t.Context(), m, probeRequests()[0]))
		testutil.Check(m.Close())
	}
}

func TestBadSpecsAndOptionsAreRefusedByName(t *testing.T) {
	good := tiny.Dir("laya-english")
	for _, c := range []struct {
		spec, want string
		options    Options
	}{
		{"lava", "none of laya, ", Options{}},
		{"./nowhere", "no folder", Options{}},
		{"=laya", "needs a name", Options{}},
		{filepath.Join(good, "model.safetensors"), "is a file", Options{}},
		{t.TempDir(), "neither rl_agent_config.json (laya) nor head.pt (kev)", Options{}},
		{good, `"gpu"`, Options{Device: "gpu"}},
		{good, `"int4"`, Options{Precision: "int4"}},
		{good, `unknown kernels "sse"`, Options{Kernels: "sse"}},
		{good, "device cuda", Options{Device: "cuda", PJRTPlugin: "/no/such/cuda.so"}},
	} {
		if _, err := Open(t.Context(), c.spec, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %+v: got %v, want an error with %s", c.spec, c.options, err, c.want)
		}
	}
}

func TestAModelThatWillNotFitSaysWhatWould(t *testing.T) {
	const kev9B = 6.92e9
	onCPU, onGPU := device.Adopt(device.CPU, nil).Precisions(), device.Adopt(device.CUDA, nil).Precisions()
	for want, err := range map[string]error{
		"fp32 needs about 29.5 GB of memory, and 24 GB is free; --precision bf16": memoryBudget{kev9B, 24e9, 0}.check(device.FP32, onCPU, 0),
		"--precision int8 would fit":        memoryBudget{kev9B, 10e9, 0}.check(device.FP32, onCPU, 0),
		"a smaller --state-cache would fit": memoryBudget{kev9B, 20e9, 8e9}.check(device.BF16, onGPU, 6e9),
		"no precision would fit":            memoryBudget{kev9B, 10e9, 0}.check(device.BF16, onGPU, 0),
	} {
		if err == nil || !strings.Contains(strings.Replace(err.Error(), "24.0", "24", 1), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPullingAFolderNoticesTruncatedWeights(t *testing.T) {
	dir := t.TempDir()
	testutil.Check(os.CopyFS(dir, os.DirFS(tiny.Dir("laya-multilingual"))))
	testutil.Check(os.Truncate(filepath.Join(dir, "model.safetensors"), 100_000))
	if _, err := Pull(t.Context(), dir, Options{}); err == nil || !strings.Contains(err.Error(), "model.safetensors") {
		t.Errorf("got %v", err)
	}
}

func TestOpeningTellsOfAClampedTemperatureAndOfAKnownBias(t *testing.T) {
	for name, want := range map[string]string{
		"laya-english": "the temperature for choice:11+ is 0.101, outside 0.5 to 5, so it is clamped to 0.5", "laya-multilingual": "rarely picks the first level",
	} {
		var log strings.Builder
		testutil.Check(testutil.Must(Open(t.Context(), tiny.Dir(name), Options{Device: device.CPU, Log: &log})).Close())
		if !strings.Contains(log.String(), want) || strings.Count(log.String(), name+": ") != 1 {
			t.Errorf("%s logged %q", name, &log)
		}
	}
}
