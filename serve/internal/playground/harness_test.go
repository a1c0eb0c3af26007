//go:build browser

package playground

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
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

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gavel/internal/tiny"
)

const patience = 2 * time.Minute

// server is the real binary, behind a proxy that notes what it is sent.
type server struct {
	*httptest.Server
	lastBody atomic.Value
	// loading makes the API answer as it does before the models are ready.
	loading atomic.Bool
}

func startTiny(t *testing.T, flags ...string) *server {
	t.Helper()
	models := []string{"laya=" + tiny.Dir("laya-english"), "kev=" + tiny.Dir("kev-qwen35"), "--precision", "fp32"}
	return startServer(t, append(models, flags...)...)
}

func startServer(t *testing.T, args ...string) *server {
	t.Helper()
	proxy := httputil.NewSingleHostReverseProxy(startBinary(t, args))
	s := &server{}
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
		proxy.ServeHTTP(w, r)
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
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"serve", "--addr", "127.0.0.1:0", "--device", "cpu"}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GAVEL_") })
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()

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

func startBrowser(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("install Chromium: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true), chromedp.Flag("no-proxy-server", true),
		// Chromium looks up its maker's hosts on its own.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(patience))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// tab is the page in a browser tab. Any failure of its methods ends the test.
type tab struct {
	*testing.T
	ctx context.Context
}

// openTab fails the test on any exception or breach of the page's policy.
func openTab(t *testing.T, browser context.Context, s *server) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	ctx, cancel := context.WithTimeout(ctx, patience)
	messages, watched := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range messages {
			if err != nil {
				return
			}
			isRefusal := strings.HasPrefix(message.URL, s.URL+"/v1/")
			if !isRefusal && (message.Type == chromedp.ConsoleException || message.Type == "error") {
				t.Errorf("console: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); cancel(); <-watched })

	p := tab{t, ctx}
	p.must(chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(s.URL))
	p.waitFor(`document.querySelector("#model option, #connection:not(:empty)")`)
	return p
}

func (p tab) must(_ any, err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	p.must(nil, chromedp.Do(p.ctx, steps...))
}

// eval runs a script in which each %s is an argument, as JSON.
func eval[T any](p tab, script string, args ...any) T {
	p.Helper()
	literals := make([]any, len(args))
	for i, arg := range args {
		literal, err := json.Marshal(arg)
		p.must(nil, err)
		literals[i] = literal
	}
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, literals...), chromedp.EvalAwaitPromise))
	p.must(nil, err)
	return value
}

func (p tab) waitFor(condition string) {
	p.Helper()
	for !eval[bool](p, "Boolean("+condition+")") {
		time.Sleep(10 * time.Millisecond)
	}
}

// texts is what a person can read in each match; a hidden one is left out.
func (p tab) texts(selector string) []string {
	p.Helper()
	return eval[[]string](p, `[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility()).map((e) => e.innerText)`, selector)
}

func (p tab) wantText(selector, want string) {
	p.Helper()
	if got := strings.Join(p.texts(selector), "\n"); !strings.Contains(got, want) {
		p.Errorf("%s shows %q, want %q in it; the error box has %q", selector, got, want, p.texts("#error"))
	}
}

func (p tab) wantFocus(selector string) {
	p.Helper()
	if !eval[bool](p, `document.activeElement.matches(%s)`, selector) {
		p.Errorf("the focus is on %s, want %s", eval[string](p, `document.activeElement.cloneNode().outerHTML`), selector)
	}
}

func (p tab) click(selector string) {
	p.Helper()
	eval[bool](p, `document.querySelector(%s).scrollIntoView({block: "center"}), true`, selector)
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

// fill replaces a field's text as a paste does.
func (p tab) fill(selector, text string) {
	p.Helper()
	eval[bool](p, `((e) => (e.focus(), e.select(), true))(document.querySelector(%s))`, selector)
	p.must(chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}))
}

func (p tab) choose(selector, value string) {
	p.Helper()
	const script = `((e) => (e.value = %s, e.dispatchEvent(new Event("input", {bubbles: true})), e.value))(document.querySelector(%s))`
	if got := eval[string](p, script, value, selector); got != value {
		p.Fatalf("%s has no option %q", selector, value)
	}
}

func (p tab) press(keys ...string) {
	p.Helper()
	p.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

func (p tab) enterKey(key string) {
	p.Helper()
	p.fill("#key", key)
	p.press(kb.Enter)
}

func (p tab) ask() {
	p.Helper()
	p.click("#run")
	p.waitForOutcome()
}

func (p tab) waitForOutcome() {
	p.Helper()
	p.waitFor(`document.querySelector("[data-phase=answered], [data-phase=failed]")`)
}

func (p tab) setScheme(scheme string) {
	p.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	p.must(chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
}
