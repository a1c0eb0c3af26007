//go:build browser

package playground

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gavel/internal/browsertest"
	"gavel/internal/testutil"
	"gavel/model/tiny"
)

// server is the real binary, behind a proxy that notes what it is sent.
type server struct {
	*httptest.Server
	lastBody atomic.Value
	// loading makes the API answer as it does before the models are ready.
	loading atomic.Bool
	// stuck leaves questions unanswered.
	stuck atomic.Bool
	// binary is where the proxy sends requests.
	binary atomic.Pointer[url.URL]
}

func startTiny(t *testing.T, flags ...string) *server {
	t.Helper()
	models := []string{"laya=" + tiny.Dir("laya-english"), "kev=" + tiny.Dir("kev-qwen35"), "--precision", "fp32"}
	return startServer(t, append(models, flags...)...)
}

func startServer(t *testing.T, args ...string) *server {
	t.Helper()
	s := &server{}
	s.binary.Store(startBinary(t, args))
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.loading.Load() && strings.HasPrefix(r.URL.Path, "/v1/") {
			refuse(w, http.StatusServiceUnavailable, `{"detail":{"error_type":"model_loading"}}`)
			return
		}
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			s.lastBody.Store(string(body))
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		if r.Method == http.MethodPost && s.stuck.Load() {
			<-r.Context().Done()
			return
		}
		httputil.NewSingleHostReverseProxy(s.binary.Load()).ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// takeBody returns the last body that arrived, once.
func (s *server) takeBody() string {
	body, _ := s.lastBody.Swap("").(string)
	return body
}

// startBinary returns the address of gavel serve, once it is ready.
func startBinary(t *testing.T, args []string) *url.URL {
	t.Helper()
	binary := os.Getenv("GAVEL_BINARY")
	if binary == "" {
		t.Fatal("set GAVEL_BINARY to the absolute path of a built gavel")
	}
	args = append([]string{"serve", "--addr", "127.0.0.1:0", "--device", "cpu"}, args...)
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GAVEL_") })
	stderr := testutil.Must(cmd.StderrPipe())
	testutil.Check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	defer time.AfterFunc(browsertest.Patience, func() { _ = cmd.Process.Kill() }).Stop()

	ready := regexp.MustCompile(`Ready.*http://(127\.0\.0\.1:\d+)`)
	var log strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if match := ready.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return &url.URL{Scheme: "http", Host: match[1]}
		}
		fmt.Fprintln(&log, lines.Text())
	}
	t.Fatalf("gavel serve did not get ready:\n%s", &log)
	return nil
}

// tab is the playground in a browser tab.
type tab struct{ browsertest.Tab }

func openTab(t *testing.T, browser context.Context, s *server) tab {
	t.Helper()
	p := tab{browsertest.Open(t, browser, s.URL, s.URL+"/v1/")}
	p.waitForModels()
	return p
}

func eval[T any](p tab, script string, args ...any) T {
	p.Helper()
	return browsertest.Eval[T](p.Tab, script, args...)
}

func (p tab) waitForModels() {
	p.Helper()
	p.WaitFor(`document.querySelector("#model option, #connection:not(:empty)")`)
}

func (p tab) reload() {
	p.Helper()
	p.Do(chromedp.Reload())
	p.waitForModels()
}

func (p tab) enterKey(key string) {
	p.Helper()
	p.Fill("#key", key)
	p.Press(kb.Enter)
}

func (p tab) ask() {
	p.Helper()
	p.Click("#run")
	p.waitForOutcome()
}

func (p tab) waitForOutcome() {
	p.Helper()
	p.WaitFor(`document.querySelector("[data-phase=answered], [data-phase=failed]")`)
}
