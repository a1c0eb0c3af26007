package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gavel/internal/testutil"
)

func tinyWeights() []byte {
	return testutil.Must(os.ReadFile(filepath.Join(tinyLaya, "model.safetensors")))
}

// gavelProcess is this test binary, running as gavel after a line of shell.
func gavelProcess(t *testing.T, shell string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", shell + "\nexec \"$0\" \"$@\"", testutil.Must(os.Executable())}, args...)...)
	cmd.Env = append(os.Environ(), runVariable+"=1")
	return cmd
}

// wantWhole pulls, and requires the right weights and no unfinished file.
func (h *localHub) wantWhole(t *testing.T) {
	t.Helper()
	dir := succeed(t, "pull", "me/laya")
	if !bytes.Equal(testutil.Must(os.ReadFile(filepath.Join(dir, "model.safetensors"))), tinyWeights()) {
		t.Error("the cached weights are not the Hub's")
	}
	h.wantNothingUnfinished(t)
}

func (h *localHub) wantNothingUnfinished(t *testing.T) {
	t.Helper()
	for name := range filesIn(h.cache) {
		if strings.HasSuffix(name, ".incomplete") || strings.HasSuffix(name, ".tmp") {
			t.Errorf("%s is left", name)
		}
	}
}

func (h *localHub) wantRanges(t *testing.T, want ...string) {
	t.Helper()
	if _, got := h.seen(); !slices.Equal(got, want) {
		t.Errorf("the weights were downloaded with the ranges %q, want %q", got, want)
	}
}

func TestPullOutlastsAHubThatMisbehaves(t *testing.T) {
	h := newLocalHub(t)
	h.misbehave(http.MethodHead, sendStatus(429))
	h.misbehave(http.MethodGet, sendStatus(503), sendStart, sendStatus(429))
	h.wantWhole(t)
	h.wantRanges(t, "", "", "bytes=1000-", "bytes=1000-")
	wantAnswerOffline(t, "me/laya")
}

func TestAFailedPullSaysWhyAndLeavesNothingToTrust(t *testing.T) {
	for want, fault := range map[string]hubFault{
		"HF_TOKEN": sendStatus(403),
		"limiting requests": func(w http.ResponseWriter, _ *http.Request, _ []byte) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		},
		"does not have the hash": func(w http.ResponseWriter, r *http.Request, content []byte) {
			sendWhole(w, r, make([]byte, len(content)))
		},
	} {
		h := newLocalHub(t)
		h.misbehave(http.MethodGet, fault)
		runGavel(t, "", "pull", "me/laya").expectFailure(t, "model.safetensors", want)
		expectReport(t, succeed(t, "list"), "me/laya partial")
		h.wantWhole(t)
	}
}

func TestPullOnAFullDisk(t *testing.T) {
	h := newLocalHub(t)
	// A limit on file size, of 256 or 512 kB as the shell counts, fails a write part way.
	cmd := gavelProcess(t, "ulimit -f 500", "pull", "me/laya")
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run()
	outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}.expectFailure(t, "model.safetensors", "HF_HUB_CACHE")
	h.wantNothingUnfinished(t)
	expectReport(t, succeed(t, "list"), "me/laya partial")
	h.wantWhole(t)
}

func TestPullRefusesATruncatedUpload(t *testing.T) {
	newLocalHub(t).put("me/laya/model.safetensors", tinyWeights()[:100_000])
	runGavel(t, "", "pull", "me/laya").expectFailure(t, "model.safetensors", "truncated")
	runGavel(t, ticketRequest, "ask", "me/laya", "--device", "cpu").expectFailure(t, "model.safetensors", "truncated")
}

func TestPullRepairsADamagedFile(t *testing.T) {
	h := newLocalHub(t)
	path := filepath.Join(succeed(t, "pull", "me/laya"), "model.safetensors")
	h.seen()
	h.wantWhole(t)
	h.wantRanges(t)

	flipped := tinyWeights()
	flipped[len(flipped)-1]++
	for _, damaged := range [][]byte{flipped, tinyWeights()[:100_000]} {
		testutil.Check(os.WriteFile(path, damaged, 0o644))
		t.Setenv("HF_HUB_OFFLINE", "1")
		runGavel(t, "", "pull", "me/laya").expectFailure(t, "model.safetensors is damaged", "HF_HUB_OFFLINE")
		t.Setenv("HF_HUB_OFFLINE", "0")
		h.wantWhole(t)
		h.wantRanges(t, "")
	}
}

// startHeldPull starts a process whose download stops after 1,000 bytes, until release is closed.
func (h *localHub) startHeldPull(t *testing.T, release <-chan struct{}) *exec.Cmd {
	h.misbehave(http.MethodGet, func(w http.ResponseWriter, r *http.Request, content []byte) {
		sendStart(w, r, content)
		select {
		case <-release:
			_, _ = w.Write(content[1000:])
		case <-r.Context().Done():
		}
	})
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "600")
	cmd := gavelProcess(t, "", "pull", "me/laya")
	testutil.Check(cmd.Start())
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		for _, partial := range testutil.Must(filepath.Glob(filepath.Join(h.cache, "*", "blobs", "*.incomplete"))) {
			if info, err := os.Stat(partial); err == nil && info.Size() == 1000 {
				return cmd
			}
		}
	}
	t.Fatal("the download never began")
	return nil
}

func TestPullResumesAfterItWasKilled(t *testing.T) {
	h := newLocalHub(t)
	killed := h.startHeldPull(t, nil)
	testutil.Check(killed.Process.Kill())
	_ = killed.Wait()
	h.wantWhole(t)
	h.wantRanges(t, "", "bytes=1000-")
}

func TestTwoPullsAtOnceDownloadOnce(t *testing.T) {
	h, release := newLocalHub(t), make(chan struct{})
	first, second := h.startHeldPull(t, release), gavelProcess(t, "", "pull", "me/laya")
	notes := testutil.Must(second.StderrPipe())
	testutil.Check(second.Start())
	waited := false
	for lines := bufio.NewScanner(notes); !waited && lines.Scan(); {
		waited = strings.Contains(lines.Text(), "waiting for another download")
	}
	runGavel(t, "", "rm", "me/laya").expectFailure(t, "another process is downloading")
	close(release)
	rest := testutil.Must(io.ReadAll(notes))
	if one, two := first.Wait(), second.Wait(); one != nil || two != nil || !waited {
		t.Errorf("the first gave %v; the second gave %v, waited %t, and said %q", one, two, waited, rest)
	}
	h.wantWhole(t)
	h.wantRanges(t, "")
}

func TestACopiedCacheWorksWithNoNetwork(t *testing.T) {
	h := newLocalHub(t)
	h.publishKev("jaredpalmer/kev-4b")
	succeed(t, "pull", "me/laya", "kev-4b")
	h.seen()
	for _, links := range []string{"-RP", "-RL"} {
		copied := filepath.Join(t.TempDir(), "hub")
		testutil.Must(exec.Command("cp", links, h.cache, copied).Output())
		t.Setenv("HF_HUB_CACHE", copied)
		wantAnswerOffline(t, "me/laya")
		wantAnswerOffline(t, "kev-4b")
		succeed(t, "rm", "me/laya", "kev-4b")
		if left := filesIn(copied); len(left) > 0 {
			t.Errorf("after cp %s, rm left %v", links, left)
		}
	}
	if requests, _ := h.seen(); requests > 0 {
		t.Errorf("made %d requests", requests)
	}
}
