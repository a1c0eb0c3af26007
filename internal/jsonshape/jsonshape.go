// Package jsonshape reads the outline of JSON text, many times faster than a parser reads the rest.
package jsonshape

import (
	"bytes"
	"iter"
)

// Count returns the entries of all arrays and objects, and how deep they nest.
// An empty one counts as having one entry. The text need not be valid.
func Count(text []byte) (entries, maxDepth int) {
	depth := 0
	for mark := range marks(text) {
		switch mark {
		case ',':
			entries++
		case '[', '{':
			entries++
			depth++
			maxDepth = max(maxDepth, depth)
		default:
			depth--
		}
	}
	return entries, maxDepth
}

// marks yields the brackets, braces and commas that are outside strings.
func marks(text []byte) iter.Seq[byte] {
	return func(yield func(byte) bool) {
		for i := nextMark(text, 0); i < len(text); i = nextMark(text, i+1) {
			if text[i] == '"' {
				i = endOfString(text, i)
			} else if !yield(text[i]) {
				return
			}
		}
	}
}

var markOrQuote = [256]bool{'"': true, '[': true, ']': true, '{': true, '}': true, ',': true}

// nextMark is not inlined, so that its loop keeps to registers.
//
//go:noinline
func nextMark(text []byte, from int) int {
	for from < len(text) && !markOrQuote[text[from]] {
		from++
	}
	return from
}

// endOfString finds the quote that closes the one at start.
func endOfString(text []byte, start int) int {
	for at := start; ; {
		next := bytes.IndexByte(text[at+1:], '"')
		if next < 0 {
			return len(text)
		}
		at += 1 + next
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}

// Sizes returns the entries of each array and object, in the order in which they open.
// An empty one counts as having one. It stops at the first that lies deeper than maxDepth.
func Sizes(text []byte, maxDepth int) (sizes []int32) {
	var open []int
	for mark := range marks(text) {
		switch {
		case mark == '[' || mark == '{':
			if len(open) == maxDepth {
				return sizes
			}
			open = append(open, len(sizes))
			sizes = append(sizes, 1)
		case len(open) == 0:
			return sizes
		case mark == ',':
			sizes[open[len(open)-1]]++
		default:
			open = open[:len(open)-1]
		}
	}
	return sizes
}
