//go:build browser

package browsertest

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"slices"

	"github.com/chromedp/chromedp"
)

// SavePicture writes what is in sight to a PNG file that is small enough to commit.
func (p Tab) SavePicture(path string) {
	p.Helper()
	captured, err := chromedp.Run(p.Ctx, chromedp.CaptureScreenshot())
	p.Must(nil, err)
	picture, err := png.Decode(bytes.NewReader(captured))
	p.Must(nil, err)
	var file bytes.Buffer
	p.Must(nil, png.Encode(&file, inCommonestColors(picture)))
	if file.Len() >= 150_000 {
		p.Fatalf("the picture has %d bytes, want under 150 kB", file.Len())
	}
	p.Must(nil, os.WriteFile(path, file.Bytes(), 0o644))
}

// inCommonestColors redraws a picture at one byte a pixel.
func inCommonestColors(picture image.Image) image.Image {
	bounds := picture.Bounds()
	counts := map[color.Color]int{}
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
