// Package pyfmt prints as Python does. The models were trained on text that
// Python wrote, and another spelling of the same value gives other tokens.
package pyfmt

import (
	"math"
	"strconv"
	"strings"
	"unicode"
)

// Number returns what Python prints for a JSON number literal once it has read
// it. An integer keeps every digit; a literal with a fraction or an exponent
// becomes the shortest spelling of the nearest float64. Text that is no finite
// number is returned unchanged.
func Number(literal string) string {
	if !strings.ContainsAny(literal, ".eE") {
		if literal == "-0" {
			return "0"
		}
		return literal
	}
	f, err := strconv.ParseFloat(literal, 64)
	if err != nil {
		return literal
	}
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// AppendString appends s as json.dumps(s, ensure_ascii=False) writes it.
func AppendString(dst []byte, s string) []byte {
	const (
		escaped = "\"\\\n\r\t\b\f"
		letters = `"\nrtbf`
		hex     = "0123456789abcdef"
	)
	dst = append(dst, '"')
	start := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, s[start:i]...)
		start = i + 1
		if at := strings.IndexByte(escaped, c); at >= 0 {
			dst = append(dst, '\\', letters[at])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	dst = append(dst, s[start:]...)
	return append(dst, '"')
}

// IsSpace reports whether Python's str.strip removes r.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }
