//go:build browser

package playground

import (
	"flag"
	"testing"

	"github.com/chromedp/chromedp"

	"gavel/internal/browsertest"
)

var standIn = flag.String("standin", "", "retake the README's picture on the stand-in in this `folder`")

func TestScreenshot(t *testing.T) {
	if *standIn == "" {
		t.Skip("give -standin FOLDER to retake docs/images/playground.png")
	}
	p := openTab(t, browsertest.Start(t), startServer(t, "stand-in="+*standIn, "--precision", "int16"))
	p.SetScheme("light")
	p.Do(chromedp.EmulateViewport(1280, 1120))
	p.ask() // The first answer of a shape pays for its graph.
	p.ask()
	p.WantText("#status", "Answered by stand-in")
	eval[bool](p, `document.activeElement.blur(), scrollTo(0, 0), true`)
	p.SavePicture("../../../docs/images/playground.png")
}
