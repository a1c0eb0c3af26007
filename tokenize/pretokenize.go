package tokenize

import (
	"strings"
	"unicode/utf8"
)

// preTokenizer cuts text into words and spells them as the vocabulary does.
type preTokenizer interface {
	// words hands e each word of text, which is not empty.
	words(text string, e *encoder) error
}

func newPreTokenizer(steps []step) (preTokenizer, error) {
	types := make([]string, len(steps))
	for i, s := range steps {
		types[i] = s.Type
	}
	switch shape := strings.Join(types, ", "); shape {
	case "Metaspace":
		return newMetaspace(steps[0])
	case "WhitespaceSplit, Metaspace":
		next, err := newMetaspace(steps[1])
		return whitespaceSplit{next}, err
	case "BertPreTokenizer":
		return bertWords{}, nil
	case "ByteLevel":
		return newByteLevel(steps[0], nil)
	case "Split, ByteLevel":
		return newByteLevel(steps[1], &steps[0])
	case "":
		return nil, unsupported("a file with no pre_tokenizer")
	default:
		return nil, unsupported("the pre_tokenizer %q", shape)
	}
}

// enabled reads an option that is on unless the file turns it off.
func enabled(option *bool) bool { return option == nil || *option }

// whitespaceSplit hands the next step each run of characters between spaces.
type whitespaceSplit struct {
	next preTokenizer
}

func (w whitespaceSplit) words(text string, e *encoder) error {
	for field := range strings.FieldsSeq(text) {
		if err := w.next.words(field, e); err != nil {
			return err
		}
	}
	return nil
}

// byteLevel cuts by a regex and spells each byte as one printable character.
type byteLevel struct {
	split splitter
}

func newByteLevel(s step, split *step) (preTokenizer, error) {
	switch {
	case enabled(s.AddPrefixSpace):
		return nil, unsupported("ByteLevel with add_prefix_space")
	case enabled(s.UseRegex) == (split != nil):
		return nil, unsupported("ByteLevel with both or neither of use_regex and a Split")
	case split == nil:
		return byteLevel{knownSplitters[gpt2Pattern]}, nil
	case split.Behavior != "Isolated":
		return nil, unsupported("Split with behavior %q", split.Behavior)
	case split.Invert:
		return nil, unsupported("Split with invert")
	case split.Pattern.Regex == "":
		return nil, unsupported("Split with a String pattern")
	}
	if known, ok := knownSplitters[split.Pattern.Regex]; ok {
		return byteLevel{known}, nil
	}
	general, err := newRegexSplitter(split.Pattern.Regex)
	return byteLevel{general}, err
}

// byteRunes is GPT-2's alphabet: a printable Latin-1 byte stands for itself,
// and the others take the code points from 256 on.
var byteRunes = func() (runes [256]rune) {
	spare := rune(256)
	for b := range rune(256) {
		runes[b] = b
		if b <= ' ' || 0x7F <= b && b <= 0xA0 || b == 0xAD {
			runes[b] = spare
			spare++
		}
	}
	return runes
}()

func (b byteLevel) words(text string, e *encoder) error {
	return b.split(text, func(word string) error {
		spelled := e.spelling[:0]
		for i := range len(word) {
			spelled = utf8.AppendRune(spelled, byteRunes[word[i]])
		}
		e.spelling = spelled
		return e.word(spelled)
	})
}

// metaspace writes spaces as a marker, and starts a word at each marker.
type metaspace struct {
	marker  string
	prepend bool
	split   bool
}

func newMetaspace(s step) (preTokenizer, error) {
	prepend := s.PrependScheme == "" || s.PrependScheme == "always"
	switch {
	case !prepend && s.PrependScheme != "never":
		return nil, unsupported("Metaspace with prepend_scheme %q", s.PrependScheme)
	case prepend && !enabled(s.AddPrefixSpace):
		return nil, damaged("Metaspace's add_prefix_space contradicts its prepend_scheme")
	case utf8.RuneCountInString(s.Replacement) != 1:
		return nil, damaged("Metaspace's replacement %q is not one character", s.Replacement)
	}
	return metaspace{marker: s.Replacement, prepend: prepend, split: enabled(s.Split)}, nil
}

func (m metaspace) words(text string, e *encoder) error {
	text = strings.ReplaceAll(text, " ", m.marker)
	if m.prepend && !strings.HasPrefix(text, m.marker) {
		text = m.marker + text
	}
	for text != "" {
		end := len(text)
		next := strings.Index(text[1:], m.marker)
		if m.split && next >= 0 {
			end = 1 + next
		}
		e.spelling = append(e.spelling[:0], text[:end]...)
		if err := e.word(e.spelling); err != nil {
			return err
		}
		text = text[end:]
	}
	return nil
}
