//go:build browser

package playground

import (
	"slices"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// typed lists what is in the page's fields, the key aside.
func typed(p tab) []string {
	p.Helper()
	return eval[[]string](p, `[...document.querySelectorAll("input:not(#key, [type=radio]), input:checked, textarea, select")].map((e) => e.value)`)
}

func checkReload(p tab, _ *server) {
	p.enterKey(testKey)
	p.WaitFor(`document.querySelector("#model option")`)
	p.Fill("#state", "An edit to the first example.")
	p.Click(radio("Tool call"))
	p.Fill("#state", "{"+awkward)
	p.Fill(question(1, ".if-true"), awkward)
	p.Click(question(2, option(2, ".remove")))
	p.Click("#add-question")
	p.Choose("#model", "kev")
	p.Choose("#overflow", "truncate")
	p.Click(radio("python"))
	before := typed(p)

	p.reload()
	p.WaitFor(`document.querySelector("#connection").innerText.includes("needs an API key")`)
	wantEqual(p, "fields after a reload", typed(p), before)
	wantEqual(p, "key", eval[string](p, `document.querySelector("#key").value`), "")
	p.enterKey(testKey)
	p.WaitFor(`document.querySelectorAll("#model option").length > 1`)
	wantEqual(p, "fields once the models are listed", typed(p), before)
	p.Click(radio("Support ticket"))
	p.WantText("#snippet", "An edit to the first example.")
}

func checkStorage(p tab, _ *server) {
	fresh := typed(p)
	p.Fill("#state", "Kept.")
	eval[bool](p, `Storage.prototype.setItem = () => { throw new DOMException("", "QuotaExceededError") }, true`)
	p.Fill("#state", "Too much.")
	p.WantText("form", "a reload loses it")
	p.reload()
	wantEqual(p, "fields after a failed save", typed(p), fresh)

	eval[bool](p, `Storage.prototype.setItem.call(sessionStorage, sessionStorage.key(0), '{"current": "Routing", "drafts": {"Routing": 7}}'),
		Storage.prototype.setItem = Storage.prototype.removeItem = () => {}, true`)
	p.reload()
	wantEqual(p, "fields after a damaged save", typed(p), fresh)
}

func checkDoubleClick(p tab, _ *server) {
	for _, selector := range []string{question(1, option(1, ".remove")), question(2, "> .row .remove")} {
		x, y := p.Centre(selector)
		p.Do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	}
	names := eval[[]string](p, `[...document.querySelectorAll(".id, [data-type=choice] .label")].map((e) => e.value)`)
	wantEqual(p, "what is left", names, []string{"team", "shipping", "account", "refund"})
}

func checkUndo(p tab, _ *server) {
	fresh := typed(p)
	p.Fill(question(1, option(2, ".label")), "parcels")
	want := typed(p)
	p.Click(question(1, option(2, ".remove")))
	p.WantText(".actions", "Undo")
	if p.Failed() {
		return
	}
	p.Click(question(1, "> .row .remove"))
	// An undo takes back the removal alone.
	p.Fill(question(1, ".id"), "anger")
	want = strings.Split(strings.Replace(strings.Join(want, "\n"), "mood", "anger", 1), "\n")
	p.Click("#start-over")
	wantEqual(p, "fields after a reset", typed(p), fresh)
	for range 3 {
		p.Click("#undo")
	}
	wantEqual(p, "fields after undoing", typed(p), want)
	p.WantFocus(question(1, option(2, ".label")))
	wantEqual(p, "the button, with nothing to undo", p.Texts("#undo"), []string{})
}

func checkUndoKeepsNewWork(p tab, _ *server) {
	p.Fill("#state", "The older work.")
	older := typed(p)
	p.Click("#start-over")
	p.Fill("#state", "The newer work.")
	p.Fill(question(1, option(1, ".label")), "newer")
	newer := typed(p)
	p.Click("#undo")
	wantEqual(p, "fields after undoing", typed(p), older)

	p.Click(radio("Routing"))
	p.Click(radio("Support ticket"))
	p.WantText("#undo", "newer")
	if p.Failed() {
		return
	}
	p.Click("#undo")
	wantEqual(p, "fields after going back", typed(p), newer)
	p.Click("#undo")
	wantEqual(p, "fields after going back again", typed(p), older)
}

func checkHugePaste(p tab, _ *server) {
	before := typed(p)
	for _, field := range []string{"#state", question(1, ".instructions"), question(1, option(1, ".description"))} {
		p.Fill(field, strings.Repeat("The parcel is late again. ", 200_000))
		p.WantText("#error", "limit is 250,000")
		if !slices.Equal(typed(p), before) {
			p.Fatalf("%s took the paste", field)
		}
	}
	// The clipboard's way into a field is not the keyboard's.
	eval[bool](p, `addEventListener("copy", (event) => {
		event.clipboardData.setData("text/plain", "A line.\n".repeat(500000));
		event.preventDefault();
	}, {once: true}), true`)
	p.Click("#state")
	for _, command := range []string{"selectAll", "copy", "paste"} {
		key := input.DispatchKeyEventParams{Type: "keyDown", Commands: []string{command}}
		p.Must(chromedp.Call(p.Ctx, input.DispatchKeyEvent, key))
	}
	p.WantText("#error", "4,000,000 characters")
	p.ask()
	p.WantText("#status", "Answered")

	// Under the limit, the code is shown in part and copied whole.
	long := strings.Repeat("The parcel is late again. ", 2000) + "The end."
	p.Fill("#state", long)
	p.WantText("#snippet", "Copy takes it all")
	eval[bool](p, `navigator.clipboard.writeText = async (text) => (window.copiedText = text), true`)
	p.Click("#copy")
	if !strings.Contains(eval[string](p, "window.copiedText"), long) {
		p.Error("the copy lacks some of the state")
	}
}

func checkLookalikes(p tab, _ *server) {
	for _, pair := range [][2]string{{"a", "a "}, {"a b", "\u00a0a  b"}, {"é", "e\u0301"}} {
		p.Fill(question(1, option(1, ".label")), pair[0])
		p.Fill(question(1, option(2, ".label")), pair[1])
		p.ask()
		p.WantText("#error", "Two options have the label “"+pair[0]+"”")
	}
	p.Fill(question(1, option(2, ".label")), " ")
	p.ask()
	p.WantText("#error", "One option has no label")
	p.Fill(question(2, ".id"), "team ")
	p.ask()
	p.WantText("#error", "Two questions have the id “team”")
}
