package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gavel/internal/plain"
	"gavel/internal/stats"
)

const (
	unknown = "unknown"
	// none marks a figure that does not apply.
	none = "-"
)

func known[T any](value *T, show func(T) string) string {
	if value == nil {
		return unknown
	}
	return show(*value)
}

func orNone[T any](value *T, show func(T) string) string {
	if value == nil {
		return none
	}
	return show(*value)
}

func percent(share float64) string       { return fmt.Sprintf("%.1f%%", 100*share) }
func points(difference float64) string   { return fmt.Sprintf("%+.1f", 100*difference) }
func times(ratio float64) string         { return plain.Number(ratio, 2) + "×" }
func threeDecimals(value float64) string { return plain.Number(value, 3) }
func fourDecimals(value float64) string  { return plain.Number(value, 4) }
func pValue(p float64) string            { return strconv.FormatFloat(p, 'g', 2, 64) }
func milliseconds(ms float64) string     { return figure(ms) + " ms" }
func mean(spread stats.Spread) string    { return figure(spread.Mean) }
func median(spread stats.Spread) string  { return figure(spread.Median) }
func p95(spread stats.Spread) string     { return figure(spread.P95) }
func p99(spread stats.Spread) string     { return figure(spread.P99) }
func capital(text string) string         { return strings.ToUpper(text[:1]) + text[1:] }

// figure keeps about three digits of a small value.
func figure(value float64) string {
	size := math.Abs(value)
	switch {
	case size > 0 && size < 1:
		return plain.Number(value, 3)
	case size < 10:
		return plain.Number(value, 2)
	}
	return plain.Number(value, 1)
}

// tick writes four digits at most, with no needless zeros.
func tick(value float64) string {
	if value >= 1000 {
		return plain.Number(value, 0)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func dollarTick(value float64) string {
	text := tick(value)
	if _, cents, _ := strings.Cut(text, "."); len(cents) == 1 {
		text += "0"
	}
	return "$" + text
}

// dollars shows a sum in cents, or in more digits where those would hide it.
func dollars(amount float64) string {
	if amount > 0 && amount < 1 {
		return plain.Dollars(amount)
	}
	return "$" + plain.Number(amount, 2)
}

// counted takes a noun whose plural ends in s.
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return plain.Count(n) + " " + noun + "s"
}

// series lists names as a sentence does.
func series(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// prose is a paragraph that grows by sentences.
type prose string

func (p *prose) add(format string, args ...any) {
	*p = prose(strings.TrimSpace(string(*p) + " " + fmt.Sprintf(format, args...)))
}
