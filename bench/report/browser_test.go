//go:build browser

// These tests open the HTML report in Chromium:
//
//	go test -tags browser ./bench/report

package report

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"gavel/bench/internal/record"
	"gavel/internal/browsertest"
	"gavel/target/cost"
	"gavel/target/endpoint"
)

var results = flag.String("results", "", "retake the manual's picture from this result `file`")

func address(t *testing.T, path string) string {
	t.Helper()
	return "file://" + saveText(t, "report.html", render(t, load(t, Options{}, path), "html"))
}

func TestPage(t *testing.T) {
	var f fixture
	long := strings.Repeat("/a/long/folder", 5)
	f.add("spiky", cost.Price{Hourly: 1}, "aaaaaaab", endpoint.Reply{ServerMS: new(5.0), Probabilities: []float64{0.8, 0.2, 0}})
	f.add(long, cost.Price{}, "aaaaab--", endpoint.Reply{Charge: new(0.001)})
	f.time("spiky", 10, 10, 10, 9000)
	chromium, bench := browsertest.Start(t), address(t, f.save(t))

	t.Run("the report opens with its findings", func(t *testing.T) {
		p := browsertest.Open(t, chromium, bench)
		p.WantText("h1 + *", "Most accurate\nNo clear leader. spiky is at 87.5%")
		p.WantText("h1 + *", "could be chance")
		p.WantText("figure", "A few extreme replies move a mean")
		for n := 1; n <= 3; n++ {
			p.WantInSight(fmt.Sprintf("#findings div:nth-child(%d)", n))
		}
	})
	t.Run("the cascade is a finding, and its curves stay inside their charts", func(t *testing.T) {
		p := browsertest.Open(t, chromium, address(t, tickets("team").save(t)))
		p.Do(chromedp.EmulateViewport(390, 700))
		p.WantText("#findings", "Cascade\nsmall, falling back on large")
		inside := browsertest.Eval[[]bool](p, `[...document.querySelectorAll("svg[aria-label^=Cascade]")].map((svg) => {
			const [frame, drawn] = [svg.viewBox.baseVal, svg.getBBox()];
			return svg.querySelectorAll("circle").length == 1 && drawn.x >= 0 && drawn.x + drawn.width <= frame.width && drawn.y + drawn.height <= frame.height;
		})`)
		checkEqual(t, []bool{true, true}, inside)
	})
	t.Run("an agent's page shows first against final choice, and each path", func(t *testing.T) {
		f := fixture{workload: &record.Workload{Name: "w", Items: 2, Options: []string{"a", "b"}, Databases: []string{"<b>mill", "quay"}}}
		f.add(long, cost.Price{}, "ab", endpoint.Reply{})
		for i := range f.attempts {
			f.attempts[i].Episode = &record.Episode{Turns: 3, Calls: []record.Call{{Turn: 1, Database: "b"}, {Turn: 2, Database: "a"}}}
		}
		p := browsertest.Open(t, chromium, address(t, f.save(t)))
		p.Do(chromedp.EmulateViewport(390, 700))
		p.WantText("figure", "First against final choice")
		p.WantText("details", "a (<b>mill)\tb → a\ta\tcorrected")
		checkEqual(t, 390, browsertest.Eval[int](p, `document.documentElement.scrollWidth`))
	})
	t.Run("a phone keeps the names of the report's rows in sight", func(t *testing.T) {
		for _, page := range []string{bench, address(t, saveDrift(t, long, 20, first(0, 0, 0.6), first(2, 0.4, 0.6))), address(t, tickets(long).save(t))} {
			p := browsertest.Open(t, chromium, page)
			p.Do(chromedp.EmulateViewport(390, 700))
			// Scrolled to its end, a table shows its first column and all of its last.
			faults := browsertest.Eval[[]string](p, `[...document.querySelectorAll(".scroll")].flatMap((box) => {
				box.scrollLeft = box.scrollWidth;
				return [...box.querySelectorAll("tr")].filter((row) => {
					const [name, last] = [row.firstChild, row.lastChild].map((cell) => cell.getBoundingClientRect());
					return name.left < 0 || name.right > last.left + 1 || last.right > innerWidth;
				}).map((row) => row.innerText);
			})`)
			checkEqual(t, []string{}, faults)
			checkEqual(t, 390, browsertest.Eval[int](p, `document.documentElement.scrollWidth`))
			if !browsertest.Eval[bool](p, `[...document.querySelectorAll(".scroll")].some((box) => box.scrollLeft > 0)`) {
				t.Error("no table is wide enough to scroll")
			}
		}
	})
}

func TestScreenshot(t *testing.T) {
	if *results == "" {
		t.Skip("give -results FILE to retake docs/images/report.png")
	}
	p := browsertest.Open(t, browsertest.Start(t), address(t, *results))
	p.SetScheme("light")
	p.Do(chromedp.EmulateViewport(1280, browsertest.Eval[int64](p, `Math.ceil(document.querySelector(".scroll").getBoundingClientRect().bottom) + 16`)))
	p.SavePicture("../../docs/images/report.png")
}
