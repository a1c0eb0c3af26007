// Package plain writes figures and other people's text for a terminal.
package plain

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Line spells out the characters that would move a cursor or reorder a line.
func Line(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Quoted is a path in a command to paste. %q would double the backslashes of one on Windows.
func Quoted(path string) string { return `"` + Line(path) + `"` }

// Shorten keeps at most limit characters, the last of which marks a cut.
func Shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

var english = message.NewPrinter(language.English)

// Number groups thousands.
func Number(value float64, decimals int) string {
	return english.Sprintf("%."+strconv.Itoa(decimals)+"f", value)
}

// Count groups thousands.
func Count(n int) string { return Number(float64(n), 0) }

// Dollars shows four decimals, and more where that would leave under two digits.
func Dollars(amount float64) string {
	decimals := 4
	if amount > 0 {
		decimals = min(12, max(decimals, 1-int(math.Floor(math.Log10(amount)))))
	}
	return "$" + Number(amount, decimals)
}

// Percent shows a share with no needless zeros.
func Percent(share float64) string { return strconv.FormatFloat(share*100, 'g', 6, 64) + "%" }
