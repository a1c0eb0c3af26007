package tokenize

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// This file is BERT's pipeline. Its classes of characters are Go's, so the rare
// marks and punctuation that Unicode has added since the library's tables may differ.

// wordPiece is the model of arXiv:1609.08144, section 4.1.
type wordPiece struct {
	vocab map[string]int32
	// prefix marks the pieces that continue a word.
	prefix      string
	longestWord int
	unknown     int32
}

func newWordPiece(f *file) (*wordPiece, error) {
	m := &f.Model
	unknown, known := m.Vocab.ids[*cmp.Or(m.Unknown, new(""))]
	if !known || m.LongestWord < 1 {
		return nil, damaged("model.unk_token or model.max_input_chars_per_word is missing")
	}
	return &wordPiece{vocab: m.Vocab.ids, prefix: m.Prefix, longestWord: m.LongestWord, unknown: unknown}, nil
}

func (w *wordPiece) fewestTokens([]byte) int { return 1 }

// appendWord takes the longest piece at each place. A word that cannot be spelt is unknown as a whole.
func (w *wordPiece) appendWord(ids []int32, word []byte) ([]int32, error) {
	if utf8.RuneCount(word) > w.longestWord {
		return append(ids, w.unknown), nil
	}
	start := len(ids)
	for prefix := ""; len(word) > 0; prefix = w.prefix {
		id, length := w.longestPiece(prefix, word)
		if length == 0 {
			return append(ids[:start], w.unknown), nil
		}
		ids = append(ids, id)
		word = word[length:]
	}
	return ids, nil
}

func (w *wordPiece) longestPiece(prefix string, word []byte) (id int32, length int) {
	piece := prefix + string(word)
	for length := len(word); length > 0; length-- {
		if id, known := w.vocab[piece[:len(prefix)+length]]; known {
			return id, length
		}
	}
	return none, 0
}

func newBertNormalizer(s step) func(string) string {
	stripAccents := *cmp.Or(s.StripAccents, &s.Lowercase)
	return func(text string) string {
		if s.Clean {
			text = without(text, isControl)
		}
		if s.Chinese {
			text = setApart(text, isChinese)
		}
		if stripAccents {
			text = without(norm.NFD.String(text), func(r rune) bool { return unicode.Is(unicode.Mn, r) })
		}
		if s.Lowercase {
			// The one letter whose small form is two characters.
			text = strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307"))
		}
		return text
	}
}

// bertWords cuts at spaces, and makes a word of each punctuation mark.
type bertWords struct{}

func (bertWords) words(text string, e *encoder) error {
	for word := range strings.FieldsSeq(setApart(text, isPunctuation)) {
		e.spelling = append(e.spelling[:0], word...)
		if err := e.word(e.spelling); err != nil {
			return err
		}
	}
	return nil
}

func isControl(r rune) bool {
	if r == '\t' || r == '\n' || r == '\r' {
		return false
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)
}

// ideographs are BERT's ranges, as the library gives them.
var ideographs = [][2]rune{
	{0x3400, 0x4DBF}, {0x4E00, 0x9FFF}, {0xF900, 0xFAFF},
	{0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F},
}

func isChinese(r rune) bool {
	for _, span := range ideographs {
		if r <= span[1] {
			return r >= span[0]
		}
	}
	return false
}

func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r)
}

func without(text string, dropped func(rune) bool) string {
	return strings.Join(strings.FieldsFunc(text, dropped), "")
}

// setApart makes a word of each such character.
func setApart(text string, alone func(rune) bool) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if alone(r) {
			out.WriteString(" " + string(r) + " ")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
