package tokenize

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// charsMap is SentencePiece's precompiled normalizer, which is usually a variant of NFKC.
type charsMap struct {
	// trie is a double array in the layout of darts-clone. Its values are offsets in replacements.
	trie []uint32
	// replacements each end with a zero byte.
	replacements string
}

// newCharsMap reads the trie's size in bytes, the trie, and then the replacements.
func newCharsMap(data []byte) (*charsMap, error) {
	if len(data) < 4 {
		return nil, damaged("precompiled_charsmap is empty")
	}
	size := int(binary.LittleEndian.Uint32(data))
	data = data[4:]
	if size < 4 || size > len(data) || !utf8.Valid(data[size:]) {
		return nil, damaged("precompiled_charsmap is not a trie and its replacements")
	}
	m := &charsMap{trie: make([]uint32, size/4), replacements: string(data[size:])}
	for i := range m.trie {
		m.trie[i] = binary.LittleEndian.Uint32(data[4*i:])
	}
	return m, nil
}

// normalize follows Hugging Face's library, and not SentencePiece: a grapheme of under
// six bytes is replaced as a whole if its start has a rule, and any other by characters.
func (m *charsMap) normalize(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		grapheme := text[:graphemeLength(text)]
		text = text[len(grapheme):]
		if replacement, found := m.replacement(grapheme); found && len(grapheme) < 6 {
			out.WriteString(replacement)
			continue
		}
		for _, r := range grapheme {
			if replacement, found := m.replacement(string(r)); found {
				out.WriteString(replacement)
			} else {
				out.WriteRune(r)
			}
		}
	}
	return out.String()
}

// graphemeLength also takes in the marks that are newer than uniseg's tables, each of which
// starts a grapheme there.
func graphemeLength(text string) int {
	grapheme, rest, _, _ := uniseg.FirstGraphemeClusterInString(text, -1)
	for startsWithMark(rest) && takesMarks(grapheme) {
		grapheme, rest, _, _ = uniseg.FirstGraphemeClusterInString(rest, -1)
	}
	return len(text) - len(rest)
}

func startsWithMark(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return unicode.In(r, unicode.Mn, unicode.Me)
}

// takesMarks is false for a control character.
func takesMarks(grapheme string) bool { return uniseg.GraphemeClusterCount(grapheme+"\u0301") == 1 }

// replacement is that of the shortest prefix of text that has a rule.
func (m *charsMap) replacement(text string) (replacement string, found bool) {
	const isValue, hasValue = 1 << 31, 1 << 8
	node := childrenOffset(m.unit(0))
	for i := 0; i < len(text) && text[i] != 0; i++ {
		node ^= uint32(text[i])
		unit := m.unit(node)
		if label := unit & (isValue | 0xFF); label != uint32(text[i]) {
			return "", false
		}
		node ^= childrenOffset(unit)
		if unit&hasValue != 0 {
			start := min(int(m.unit(node)&^isValue), len(m.replacements))
			replacement, _, _ = strings.Cut(m.replacements[start:], "\x00")
			return replacement, true
		}
	}
	return "", false
}

// unit matches no byte outside the array, where only a damaged trie leads.
func (m *charsMap) unit(node uint32) uint32 {
	if int(node) >= len(m.trie) {
		return 0
	}
	return m.trie[node]
}

// childrenOffset is a unit's upper 22 bits, times 256 if bit 9 is set.
func childrenOffset(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
