//go:build browser

package playground

import (
	"bytes"
	"flag"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
)

var standIn = flag.String("standin", "", "retake the README's picture on the stand-in in this `folder`")

func TestScreenshot(t *testing.T) {
	if *standIn == "" {
		t.Skip("give -standin FOLDER to retake docs/images/playground.png")
	}
	p := openTab(t, startBrowser(t), startServer(t, "stand-in="+*standIn, "--precision", "bf16"))
	p.setScheme("light")
	p.do(chromedp.EmulateViewport(1280, 1000))
	p.ask() // The first answer of a shape pays for its graph.
	p.ask()
	p.wantText("#status", "Answered by stand-in")
	eval[bool](p, `document.activeElement.blur(), scrollTo(0, 0), true`)
	captured, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
	p.must(nil, err)
	picture, err := png.Decode(bytes.NewReader(captured))
	p.must(nil, err)
	var file bytes.Buffer
	p.must(nil, png.Encode(&file, inCommonestColors(picture)))
	if file.Len() >= 150_000 {
		t.Fatalf("the picture has %d bytes, want under 150 kB", file.Len())
	}
	p.must(nil, os.WriteFile("../../../docs/images/playground.png", file.Bytes(), 0o644))
}

// inCommonestColors redraws a picture at one byte a pixel.
func inCommonestColors(picture image.Image) image.Image {
	bounds, counts := picture.Bounds(), map[color.Color]int{}
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			c := picture.At(x, y)
			counts[c]++
			// A small patch of colour matters more than the shades at letters' edges.
			if c == picture.At(x+1, y) && c == picture.At(x, y+1) && c == picture.At(x+1, y+1) {
				counts[c] += 100
			}
		}
	}
	colors := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return counts[b] - counts[a] })
	small := image.NewPaletted(bounds, colors[:min(256, len(colors))])
	draw.Draw(small, bounds, picture, bounds.Min, draw.Src)
	return small
}
