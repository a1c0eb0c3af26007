//go:build browser

// These tests drive the page in Chromium, and need curl, python3 and node:
//
//	GAVEL_BINARY=$PWD/bin/gavel go test -tags browser ./serve/internal/playground

package playground

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"

	"gavel/internal/browsertest"
	"gavel/model/tiny"
)

const (
	testKey = "k3y-for-the-tests"
	// awkward has what a page, a shell, Python or JavaScript would act on.
	awkward = "<b>it's</b> \"$HOME\" `id` ${x} $& '''' \\n \\ é 判 🙂 \u202e\u007f!"
)

func TestPage(t *testing.T) {
	chromium, open, locked := browsertest.Start(t), startTiny(t), startTiny(t, "--api-key", testKey)
	trained := startServer(t, "tickets="+tiny.Dir("head-bert"), "laya="+tiny.Dir("laya-english"), "--precision", "fp32")
	for _, c := range []struct {
		name   string
		server *server
		check  func(tab, *server)
	}{
		{"every example is answered by every model", open, checkExamples},
		{"bars and times match the reply", open, checkFigures},
		{"the form reaches the server as typed", open, checkEditing},
		{"text stays text", open, checkText},
		{"notices say what was done", open, checkNotices},
		{"errors name the cause", open, checkErrors},
		{"a server that comes and goes is followed", startTiny(t), checkServerLife},
		{"a reload loses only the key", locked, checkReload},
		{"storage that fails does no harm", open, checkStorage},
		{"a click after the key is not lost", locked, checkKeyThenClick},
		{"the first answers are not stale", locked, checkKeyThenShortcut},
		{"an error goes with its cause", open, checkErrorsEnd},
		{"a double click removes one row", open, checkDoubleClick},
		{"removals can be undone", open, checkUndo},
		{"undoing a reset keeps what was typed since", open, checkUndoKeepsNewWork},
		{"a huge paste is refused at once", open, checkHugePaste},
		{"names that look alike are repeats", open, checkLookalikes},
		{"strict Jev is answered", startTiny(t, "--strict-jev"), checkStrictJev},
		{"a fallback gets the credit and the blame", open, checkFallback},
		{"a trained head offers its questions", trained, checkTrained},
		{"the model list is kept fresh", open, checkModelList},
		{"positions are those of the typed text", open, checkPositions},
		{"a message names its field once", open, checkFieldNames},
		{"advice can be followed on the page", open, checkAdvice},
		{"a phone shows that a request is running", open, checkRunning},
		{"a request times out", open, checkTimeOut},
		{"the keyboard is enough", open, checkKeyboard},
		{"every control has a name", open, checkNames},
		{"a phone's width is enough", open, checkPhone},
		{"text is legible in light and dark", open, checkContrast},
		{"the key is asked for and not stored", locked, checkKey},
		{"snippets run without a key", open, func(p tab, s *server) { checkSnippets(p, s, "") }},
		{"snippets run with a key", locked, func(p tab, s *server) { checkSnippets(p, s, testKey) }},
	} {
		t.Run(c.name, func(t *testing.T) { c.check(openTab(t, chromium, c.server), c.server) })
	}
}

func question(n int, part string) string { return fmt.Sprintf(".question:nth-child(%d) %s", n, part) }
func option(n int, part string) string   { return fmt.Sprintf(".option:nth-child(%d) %s", n, part) }
func radio(value string) string          { return fmt.Sprintf("input[value=%q]", value) }

func wantEqual[T any](p tab, what string, got, want T) {
	p.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		p.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func compact(p tab, text string) string {
	p.Helper()
	var out bytes.Buffer
	p.Must(nil, json.Compact(&out, []byte(text)))
	return out.String()
}

func checkExamples(p tab, _ *server) {
	for _, model := range []string{"laya", "kev"} {
		p.Choose("#model", model)
		for example, ids := range map[string][]string{
			"Support ticket": {"team", "mood", "refund"}, "Tool call": {"on_task", "harm"}, "Routing": {"database"}, "Blank": nil,
		} {
			p.Click(radio(example))
			p.ask()
			if ids == nil {
				p.WantText("#error", "instructions")
				continue
			}
			p.WantText("#status", "Answered by "+model)
			wantEqual(p, example, p.Texts(".answer .name"), ids)
		}
	}
}

func checkFigures(p tab, _ *server) {
	// An object would put these labels in the order 2, 10.
	p.Fill(question(1, option(2, ".label")), "10")
	p.Fill(question(1, option(3, ".label")), "2")
	p.ask()
	var reply struct {
		Answers map[string]struct {
			Probabilities map[string]float64
			Choice        string
			Noul          float64
		}
		Timing map[string]float64 `json:"x_timing"`
	}
	p.Click("summary")
	p.Must(nil, json.Unmarshal([]byte(p.Texts("#reply")[0]), &reply))
	team, mood, yes := reply.Answers["team"].Probabilities, reply.Answers["mood"].Probabilities, reply.Answers["refund"].Noul
	want := []float64{team["billing"], team["10"], team["2"], mood["0"], mood["1"], mood["2"], yes, 1 - yes}

	wantEqual(p, "labels", p.Texts(".bars .label"), []string{"billing", "10", "2", "0 · calm", "1 · annoyed", "2 · furious", "yes", "no"})
	wantEqual(p, "marked option", p.Texts(".likeliest .label")[0], reply.Answers["team"].Choice)
	widths := eval[[]float64](p, `[...document.querySelectorAll(".fill")].map((e) => e.offsetWidth / e.parentNode.offsetWidth)`)
	percents := p.Texts(".percent")
	for i, probability := range want {
		if math.Abs(widths[i]-probability) > 0.01 || math.Abs(number(p, percents[i])-100*probability) > 0.051 {
			p.Errorf("bar %d fills %.3f and reads %s, want %.4f", i, widths[i], percents[i], probability)
		}
	}
	for _, stage := range []string{"queue", "tokenize", "inference"} {
		if got, want := number(p, p.Texts("#times ." + stage + " dd")[0]), reply.Timing[stage+"_ms"]; math.Abs(got-want) > 0.501 {
			p.Errorf("%s reads %v ms, want %v", stage, got, want)
		}
	}
	if got := number(p, p.Texts("#round-trip")[0]); got+1 < reply.Timing["total_ms"] {
		p.Errorf("the round trip reads %v ms, less than the server's %v", got, reply.Timing["total_ms"])
	}
	wantEqual(p, "note before an edit", p.Texts("#stale"), []string{})
	p.Fill("#state", "Something else.")
	p.WantText("#stale", "changed")
}

// number reads the figure that a text starts with.
func number(p tab, text string) float64 {
	p.Helper()
	value, err := strconv.ParseFloat(strings.TrimSuffix(strings.Fields(text)[0], "%"), 64)
	p.Must(nil, err)
	return value
}

func checkEditing(p tab, s *server) {
	const state = `{"b":1.0,"10":1E2,"2":[12345678901234567890,-0,0.10],"__proto__":null}`
	p.Click(radio("json"))
	p.Fill("#state", "\ufeff\t"+strings.ReplaceAll(state, ",", ",\r\n\t"))
	p.Click(question(1, option(2, ".remove")))
	p.Click(question(1, ".add-option"))
	p.Press("7")
	p.Click(question(2, "> .row .remove"))
	p.Fill(question(2, ".if-false"), "No")
	p.Click("#add-question")
	p.Fill(question(3, ".id"), "1")
	p.Choose(question(3, ".type"), "score")
	p.Fill(question(3, option(1, ".label")), "low")
	p.Fill(question(3, option(2, ".label")), "high")
	// A look at another example loses nothing.
	p.Click(radio("Routing"))
	p.Click(radio("Support ticket"))
	p.Choose("#model", "kev")
	p.Choose("#overflow", "error")
	p.ask()
	wantEqual(p, "body", compact(p, s.takeBody()), compact(p, `{"model": "kev", "overflow": "error", "state": `+state+`, "questions": {
		"team": {"type": "choice", "instructions": "Which team should take this message?",
			"criteria": {"billing": "Payments, invoices and refunds", "account": "Passwords and profile changes", "7": null}},
		"refund": {"type": "noul", "instructions": "Does the customer ask for money back?", "criteria": {"false": "No"}},
		"1": {"type": "score", "criteria": ["low", "high"]}}}`))
	wantEqual(p, "answers", p.Texts(".answer .name"), []string{"team", "refund", "1"})
}

func checkText(p tab, _ *server) {
	p.Fill(question(1, ".id"), awkward)
	p.Fill(question(1, option(1, ".label")), awkward)
	p.Fill(question(1, option(2, ".label")), "__proto__")
	p.Fill(question(2, option(1, ".label")), awkward)
	p.ask()
	p.WantText(".answer .name", awkward)
	p.WantText(".bars .label", awkward+"\n__proto__\naccount\n0 · "+awkward)
	if got := p.Texts(".percent"); slices.Contains(got, "NaN%") {
		p.Errorf("the bars read %q", got)
	}
	wantEqual(p, "elements made of text", p.Texts("b"), []string{})
	p.Fill(question(2, ".id"), awkward)
	p.ask()
	p.WantText("#error", awkward)
}

func checkNotices(p tab, _ *server) {
	p.Fill("#state", strings.Repeat("The parcel is late again. ", 80))
	p.Choose("#overflow", "truncate")
	p.ask()
	p.WantText("#notices .warning", "Truncated Input was cut for “team”, “mood”, “refund”. Up to")
	p.Choose("#overflow", "fit")
	p.ask()
	p.WantText("#notices", "Widened “team”, “mood”, “refund” got more room")
	p.Choose("#overflow", "windows")
	p.ask()
	p.WantText("#notices", "Windowed")
	p.Choose("#model", "kev")
	p.ask()
	p.ask()
	p.WantText("#notices", "Cached")

	p.Choose("#model", "laya")
	p.Click(radio("Routing"))
	p.Fill(option(1, ".description"), strings.Repeat("the ", 60))
	p.ask()
	p.WantText("#notices", "Widened “database”")
	for n := 1; n <= 4; n++ {
		p.Fill(option(n, ".description"), strings.Repeat("the ", 70))
	}
	p.ask()
	p.WantText("#notices", "Narrowed The options of “database”")

	got := eval[[]string](p, `import("/playground/notices.js").then(({notices}) =>
		notices({input_tokens: 9, truncated: false, unheard_of: [1]}).map((n) => n.title + ": " + n.text))`)
	wantEqual(p, "notices", got, []string{"unheard_of: [1]"})
}

func checkErrors(p tab, s *server) {
	p.ask()
	s.takeBody()
	p.Click(radio("json"))
	p.ask()
	p.WantText("#error", "The state is not valid JSON")
	p.WantFocus("#state[aria-invalid]")
	wantEqual(p, "old answers", p.Texts(".answer"), []string{})
	p.Click(radio("text"))
	p.Fill(question(1, option(3, ".label")), "billing")
	p.ask()
	p.WantText("#error", "Two options have the label “billing”")
	p.WantFocus(question(1, option(3, ".label[aria-invalid]")))
	wantEqual(p, "body of a faulty form", s.takeBody(), "")

	// The server's errors come as an object, a list and a string.
	p.Click(radio("Routing"))
	p.Fill("#state", strings.Repeat("The parcel is late again. ", 80))
	p.Choose("#overflow", "error")
	p.ask()
	p.WantText("#error", "tokens")
	p.WantText("#error", "Request id: req_")
	p.Click(".question > .row .remove")
	p.ask()
	p.WantText("#error", "(HTTP 422)")
	p.WantText("#error", "questions: ")
	p.Click("#add-question")
	p.Click(option(1, ".remove"))
	p.Click(option(1, ".remove"))
	p.ask()
	p.WantText("#error", "(HTTP 400)")
	p.WantText("#error", "255")
}

func checkServerLife(p tab, s *server) {
	s.loading.Store(true)
	p.Do(chromedp.Navigate(s.URL))
	p.WaitFor(`document.querySelector("#connection").innerText.includes("still loading")`)
	s.loading.Store(false)
	p.WaitFor(`document.querySelector("#model option") && document.querySelector("#connection:empty")`)
	s.Close()
	p.ask()
	p.WantText("#error", "The server did not answer")
}

func checkKeyboard(p tab, s *server) {
	p.Press(kb.Tab, kb.Tab, kb.Tab)
	p.WantFocus(radio("Support ticket"))
	p.Press(kb.ArrowRight, kb.ArrowRight, kb.ArrowRight, kb.Tab, kb.Tab, "Hello", kb.Tab, kb.Enter)
	p.WantFocus(question(2, ".id"))
	p.Press(kb.Tab, kb.Tab, kb.Tab, "Which?", kb.Tab, "a", kb.Tab, kb.Tab, kb.Tab, kb.Tab, kb.Tab, kb.Enter)
	p.WantFocus(question(2, ".add-option"))
	p.Press(kb.Enter, "b")
	for range 50 {
		if eval[bool](p, `document.activeElement.matches(%s)`, question(1, "> .row .remove")) {
			break
		}
		p.Do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(chromedp.ModifierShift)))
	}
	p.Press(kb.Enter)
	p.WantFocus(question(1, ".id"))
	p.Do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	p.waitForOutcome()
	wantEqual(p, "body", compact(p, s.takeBody()),
		`{"model":"laya","state":"Hello","questions":{"q2":{"type":"choice","instructions":"Which?","criteria":{"a":null,"b":null}}}}`)
	p.WantText("[role=status]", "Answered by laya")
}

func checkNames(p tab, _ *server) {
	p.ask()
	tree, err := chromedp.Call(p.Ctx, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})
	p.Must(nil, err)
	var names []string
	for _, node := range tree.Nodes {
		if node.Ignored || node.Role == nil {
			continue
		}
		role := strings.Trim(string(node.Role.Value), `"`)
		if !slices.Contains([]string{"button", "textbox", "combobox", "radio", "radiogroup", "region"}, role) {
			continue
		}
		var name string
		p.Must(nil, json.Unmarshal(node.Name.Value, &name))
		if len([]rune(name)) < 2 {
			p.Errorf("a %s is named %q", role, name)
		}
		names = append(names, strings.TrimSpace(name))
	}
	for _, want := range []string{"Model", "API key", "State", "Remove question 3", "Label of option 1", "Remove level 0"} {
		if !slices.Contains(names, want) {
			p.Errorf("no control is named %q among %q", want, names)
		}
	}
}

func checkPhone(p tab, _ *server) {
	const width = 320
	p.Do(chromedp.EmulateViewport(width, 640))
	p.Fill(question(1, ".id"), strings.Repeat("w", 80))
	p.Fill(question(1, option(1, ".label")), strings.Repeat("w", 40))
	p.ask()
	p.WantText("#status", "Answered")
	wide := eval[[]string](p, `[...document.querySelectorAll("body *")]
		.filter((e) => e.getBoundingClientRect().right > %s).map((e) => e.cloneNode().outerHTML)`, width)
	wantEqual(p, "elements past the edge", wide, []string{})
	if top := eval[float64](p, `document.querySelector(".answer").getBoundingClientRect().top`); top < 0 || top > 600 {
		p.Errorf("the first answer is %v pixels down, out of sight", top)
	}
}

// checkContrast holds all text to WCAG's ratio of 4.5.
func checkContrast(p tab, _ *server) {
	const faint = `(() => {
		const channels = (color) => color.match(/[\d.]+/g).map(Number);
		const luminance = (color) => {
			const [r, g, b] = channels(color).map((c) => c / 255).map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
			return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
		};
		const behind = (e) => {
			const color = getComputedStyle(e).backgroundColor;
			return channels(color)[3] === 0 ? behind(e.parentElement) : color;
		};
		return [...document.querySelectorAll("body *")].filter((e) => {
			const ratio = luminance(getComputedStyle(e).color) / luminance(behind(e));
			return e.checkVisibility() && e.textContent.trim() && Math.max(ratio, 1 / ratio) < 4.5;
		}).map((e) => e.cloneNode().outerHTML);
	})()`
	p.Fill("#state", strings.Repeat("The parcel is late again. ", 80))
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		p.SetScheme(scheme)
		backgrounds[eval[string](p, `getComputedStyle(document.body).backgroundColor`)] = true
		for _, overflow := range []string{"truncate", "error"} {
			p.Choose("#overflow", overflow)
			p.ask()
			wantEqual(p, "faint text in "+scheme, eval[[]string](p, faint), []string{})
		}
	}
	wantEqual(p, "backgrounds", len(backgrounds), 2)
}

func checkKey(p tab, _ *server) {
	p.WantText("#connection", "needs an API key")
	p.WantText("#snippet", "$GAVEL_API_KEY")
	p.ask()
	p.WantFocus("#key")
	p.enterKey("wrong 判")
	p.WaitFor(`document.querySelector("#connection").innerText.includes("key is wrong")`)
	p.enterKey(testKey)
	p.WaitFor(`document.querySelector("#model option")`)
	p.ask()
	p.WantText("#status", "Answered by laya")
	wantEqual(p, "banner", p.Texts("#connection"), []string{""})
	kept := eval[string](p, `JSON.stringify([localStorage, sessionStorage, document.cookie, location.href, document.body.outerHTML])`)
	if strings.Contains(kept, testKey) {
		p.Error("the key is outside its field")
	}
}

func checkSnippets(p tab, s *server, key string) {
	if key != "" {
		p.enterKey(key)
		p.WaitFor(`document.querySelector("#model option")`)
	}
	for _, permission := range []string{"clipboard-read", "clipboard-write"} {
		p.Must(chromedp.CallBrowser(p.Ctx, browser.SetPermission, browser.SetPermissionParams{
			Permission: &browser.PermissionDescriptor{Name: permission}, Setting: browser.PermissionSettingGranted,
		}))
	}
	const state = awkward + "\nJSON\n\t\\"
	p.Fill("#state", state)
	p.Fill(question(1, ".id"), awkward)
	p.ask()
	body := s.takeBody()
	var sent struct{ State string }
	p.Must(nil, json.Unmarshal([]byte(body), &sent))
	wantEqual(p, "state", sent.State, state)

	for _, c := range []struct{ language, program, file string }{
		{"curl", "sh", "ask.sh"}, {"python", "python3", "ask.py"}, {"javascript", "node", "ask.mjs"},
	} {
		p.Click(radio(c.language))
		p.Click("#copy")
		p.WaitFor(`document.querySelector("#copied").innerText === "Copied"`)
		snippet := eval[string](p, `navigator.clipboard.readText()`)
		if strings.Contains(snippet, testKey) || strings.ContainsAny(snippet, "\t\u202e\u007f") {
			p.Errorf("%s holds the key or a control character:\n%q", c.language, snippet)
		}
		file := filepath.Join(p.TempDir(), c.file)
		p.Must(nil, os.WriteFile(file, []byte(snippet), 0o600))
		run := func(env ...string) ([]byte, error) {
			cmd := exec.CommandContext(p.Ctx, c.program, file)
			cmd.Env = append(env, "PATH="+os.Getenv("PATH"), "HOME="+os.Getenv("HOME"))
			return cmd.CombinedOutput()
		}
		var env []string
		if key != "" {
			if output, err := run("GAVEL_API_KEY=wrong"); err == nil || !bytes.Contains(output, []byte("authentication_error")) {
				p.Errorf("%s with a wrong key: %v\n%s", c.language, err, output)
			}
			s.takeBody()
			env = []string{"GAVEL_API_KEY=" + key}
		}
		output, err := run(env...)
		var reply struct{ Answers map[string]any }
		if err != nil || json.Unmarshal(output, &reply) != nil || reply.Answers[awkward] == nil {
			p.Errorf("%s: %v\n%s\n%s", c.language, err, output, snippet)
		}
		wantEqual(p, c.language+"'s body", strings.TrimSuffix(s.takeBody(), "\n"), body)
	}
}
