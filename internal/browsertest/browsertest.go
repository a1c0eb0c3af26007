//go:build browser

// Package browsertest drives a page in Chromium, as a person would.
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// Patience is the time that a program has to start, and a tab for all its steps.
const Patience = 2 * time.Minute

// Start runs Chromium until the test ends.
func Start(t *testing.T) context.Context {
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
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(Patience))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, closeBrowser := chromedp.NewContext(allocator)
	t.Cleanup(closeBrowser)
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// Tab is a page in a browser tab. Any failure of its methods ends the test.
type Tab struct {
	*testing.T
	Ctx context.Context
}

// Open fails the test on any exception or breach of the page's policy. Calls to
// addresses that start with one of mayFail may be refused.
func Open(t *testing.T, browser context.Context, address string, mayFail ...string) Tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	ctx, cancel := context.WithTimeout(ctx, Patience)
	messages := chromedp.Console(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range messages {
			if err != nil {
				return
			}
			isPrefix := func(prefix string) bool { return strings.HasPrefix(message.URL, prefix) }
			isRefusal := slices.ContainsFunc(mayFail, isPrefix)
			if !isRefusal && (message.Type == chromedp.ConsoleException || message.Type == "error") {
				t.Errorf("console: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); cancel(); <-watched })

	p := Tab{t, ctx}
	focused := emulation.SetFocusEmulationEnabledParams{Enabled: true}
	p.Must(chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, focused))
	p.Do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(address))
	return p
}

// Must ends the test on a call's error.
func (p Tab) Must(_ any, err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// Do runs steps in order.
func (p Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	p.Must(nil, chromedp.Do(p.Ctx, steps...))
}

// Eval runs a script in which each %s is an argument, as JSON.
func Eval[T any](p Tab, script string, args ...any) T {
	p.Helper()
	literals := make([]any, len(args))
	for i, arg := range args {
		literal, err := json.Marshal(arg)
		p.Must(nil, err)
		literals[i] = literal
	}
	script = fmt.Sprintf(script, literals...)
	value, err := chromedp.Run(p.Ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	p.Must(nil, err)
	return value
}

// WaitFor returns once a script's condition holds.
func (p Tab) WaitFor(condition string) {
	p.Helper()
	for start := time.Now(); !Eval[bool](p, "Boolean("+condition+")"); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > Patience/4 {
			p.Fatalf("this never held: %s", condition)
		}
	}
}

// Texts is what a person can read in each match; a hidden one is left out.
func (p Tab) Texts(selector string) []string {
	p.Helper()
	const script = `[...document.querySelectorAll(%s)].filter((e) => e.checkVisibility()).map((e) => e.innerText)`
	return Eval[[]string](p, script, selector)
}

// WantText looks for want in the matches' visible text.
func (p Tab) WantText(selector, want string) {
	p.Helper()
	if got := strings.Join(p.Texts(selector), "\n"); !strings.Contains(got, want) {
		p.Errorf("%s shows %q, want %q in it; the alerts are %q", selector, got, want, p.Texts("[role=alert]"))
	}
}

// WantFocus checks which element has the focus.
func (p Tab) WantFocus(selector string) {
	p.Helper()
	if !Eval[bool](p, `document.activeElement.matches(%s)`, selector) {
		focused := Eval[string](p, `document.activeElement.cloneNode().outerHTML`)
		p.Errorf("the focus is on %s, want %s", focused, selector)
	}
}

// Click scrolls to an element and clicks it.
func (p Tab) Click(selector string) {
	p.Helper()
	Eval[bool](p, `document.querySelector(%s).scrollIntoView({block: "center"}), true`, selector)
	p.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Fill replaces a field's text as a paste does.
func (p Tab) Fill(selector, text string) {
	p.Helper()
	Eval[bool](p, `((e) => (e.focus(), e.select(), true))(document.querySelector(%s))`, selector)
	p.Must(chromedp.Call(p.Ctx, input.InsertText, input.InsertTextParams{Text: text}))
}

// Choose picks an option of a list.
func (p Tab) Choose(selector, value string) {
	p.Helper()
	const script = `((e) => (e.value = %s, e.dispatchEvent(new Event("input", {bubbles: true})), e.value))
		(document.querySelector(%s))`
	if got := Eval[string](p, script, value, selector); got != value {
		p.Fatalf("%s has no option %q", selector, value)
	}
}

// Press types keys.
func (p Tab) Press(keys ...string) {
	p.Helper()
	p.Do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// SetScheme makes the page "light" or "dark".
func (p Tab) SetScheme(scheme string) {
	p.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	media := emulation.SetEmulatedMediaParams{Features: features}
	p.Must(chromedp.Call(p.Ctx, emulation.SetEmulatedMedia, media))
}

// Centre is where the middle of an element is in the window.
func (p Tab) Centre(selector string) (x, y float64) {
	p.Helper()
	const script = `((r) => [r.x + r.width / 2, r.y + r.height / 2])
		(document.querySelector(%s).getBoundingClientRect())`
	at := Eval[[]float64](p, script, selector)
	return at[0], at[1]
}

// WantInSight checks that an element is wholly in the window, with nothing over its middle.
func (p Tab) WantInSight(selector string) {
	p.Helper()
	const script = `((e, r = e?.getBoundingClientRect()) => e !== null &&
		r.left >= 0 && r.top >= 0 && r.right <= innerWidth && r.bottom <= innerHeight &&
		e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2)))(document.querySelector(%s))`
	if !Eval[bool](p, script, selector) {
		p.Errorf("%s is out of sight", selector)
	}
}
