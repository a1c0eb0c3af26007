//go:build browser

package playground

import (
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"gavel/model/tiny"
)

// The models arrive while the button is down, as they do under a real finger.
func checkKeyThenClick(p tab, _ *server) {
	const places = `[...document.querySelectorAll("#key, #state, #run")].flatMap((e) => (({x, y}) => [x, y])(e.getBoundingClientRect()))`
	for _, width := range []int64{1280, 800, 390} {
		p.Do(chromedp.EmulateViewport(width, 900))
		p.reload()
		p.Click(radio("Routing"))
		x, y := p.Centre("#run")
		before := eval[[]float64](p, places)
		p.Fill("#key", testKey)
		p.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
		p.WaitFor(`document.querySelector("#model option")`)
		if wantEqual(p, "places", eval[[]float64](p, places), before); p.Failed() {
			return
		}
		p.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
		p.waitForOutcome()
		p.WantText("#status", "Answered by laya")
	}
}

func checkKeyThenShortcut(p tab, _ *server) {
	p.Fill("#key", testKey)
	p.Do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	p.waitForOutcome()
	p.WaitFor(`document.querySelector("#model option")`)
	p.WantText("#status", "Answered by laya")
	wantEqual(p, "note", p.Texts("#stale"), []string{})
}

func checkModelList(p tab, s *server) {
	second := startBinary(p.T, []string{"other=" + tiny.Dir("laya-english"), "--precision", "fp32"})
	first := s.binary.Swap(second)
	defer s.binary.Store(first)
	p.ask()
	if p.WantText("#status", "Answered by other"); p.Failed() {
		return
	}

	// A model that was chosen is never swapped for another.
	p.Choose("#model", "other")
	s.binary.Store(first)
	eval[bool](p, `dispatchEvent(new Event("focus"))`)
	p.WaitFor(`document.querySelector("#model option[value=kev]")`)
	p.WantText("#model", "other (not listed)")
	p.ask()
	p.WantText("#error", "Unknown model: other")
	s.binary.Store(second)
	eval[bool](p, `dispatchEvent(new Event("focus"))`)
	p.WaitFor(`document.querySelector("#error:empty")`)
}

func checkRunning(p tab, s *server) {
	s.stuck.Store(true)
	defer s.stuck.Store(false)
	p.Do(chromedp.EmulateViewport(390, 700))
	p.Click(question(1, option(1, ".remove")))
	p.Fill("#state", "Anyone there?")
	p.Do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	if p.WantText("#run", "Asking"); p.Failed() {
		return
	}
	for _, selector := range []string{"#run", "#cancel", "#undo"} {
		p.WantInSight(selector)
	}
	p.Click("#cancel")
	wantEqual(p, "buttons after a cancel", p.Texts("#run, #cancel"), []string{"Ask"})
}

func checkTimeOut(p tab, s *server) {
	s.stuck.Store(true)
	defer s.stuck.Store(false)
	// Waits of over a minute pass a thousand times as fast.
	eval[bool](p, `((wait) => (AbortSignal.timeout = (ms) => wait(ms > 60000 ? ms / 1000 : ms), true))(AbortSignal.timeout.bind(AbortSignal))`)
	p.ask()
	p.WantText("#error", "No answer in 120 seconds")
	wantEqual(p, "buttons", p.Texts("#run, #cancel"), []string{"Ask"})
}
