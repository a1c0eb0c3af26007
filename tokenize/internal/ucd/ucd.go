// Package ucd is Unicode as Hugging Face's tokenizers library knows it. Its
// regexes follow Unicode 16 and its normaliser Unicode 9, so Go's newer tables
// would give other ids for characters added since.
package ucd

import (
	"sort"
	"unicode"
	"unicode/utf8"
)

// spans is a sorted list of inclusive ranges.
type spans [][2]rune

func (s spans) contains(r rune) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i][1] >= r })
	return i < len(s) && s[i][0] <= r
}

// Class is a set of the character classes that pre-tokenizers tell apart.
type Class uint8

// Every character is in exactly one class.
const (
	Letter Class = 1 << iota // \p{L}
	Mark                     // \p{M}
	Number                   // \p{N}
	Space                    // \s
	Other
)

// common holds the classes of the Basic Multilingual Plane.
var common = func() (classes [1 << 16]Class) {
	for r := range classes {
		classes[r] = lookUp(rune(r))
	}
	return classes
}()

func lookUp(r rune) Class {
	switch {
	case !Assigned(r):
		return Other
	case unicode.IsLetter(r):
		return Letter
	case unicode.IsMark(r):
		return Mark
	case unicode.IsNumber(r):
		return Number
	case unicode.IsSpace(r):
		return Space
	}
	return Other
}

// First returns the class and byte length of the first character of text, or
// zeros if text is empty.
func First(text string) (Class, int) {
	if text == "" {
		return 0, 0
	}
	r, size := utf8.DecodeRuneInString(text)
	if int(r) < len(common) {
		return common[r], size
	}
	return lookUp(r), size
}

// Skip returns the end of the run of characters in classes that starts at byte i.
func Skip(text string, i int, classes Class) int {
	for i < len(text) {
		class, size := common[text[i]], 1
		if text[i] >= utf8.RuneSelf {
			class, size = First(text[i:])
		}
		if class&classes == 0 {
			break
		}
		i += size
	}
	return i
}

// Assigned reports whether the library's regexes know r.
func Assigned(r rune) bool { return assigned.contains(r) }

// IsWord reports whether r matches \w, as Unicode Technical Standard 18 defines it.
func IsWord(r rune) bool {
	return Assigned(r) && unicode.In(r,
		unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control)
}
