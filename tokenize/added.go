package tokenize

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"gavel/tokenize/internal/ucd"
)

// addedToken is a token that is found in the text before the model sees it.
type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	LeftStrip  bool   `json:"lstrip"`
	RightStrip bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
	Special    bool   `json:"special"`
}

// addedSet is a byte trie of added tokens.
type addedSet struct {
	roots [256]*trieNode
}

type trieNode struct {
	token    *addedToken
	labels   string
	children []*trieNode
}

func (n *trieNode) child(label byte) *trieNode {
	if i := strings.IndexByte(n.labels, label); i >= 0 {
		return n.children[i]
	}
	return nil
}

// insert makes pattern stand for token. Of tokens that normalise alike, the
// first special one wins, or else the first.
func (s *addedSet) insert(pattern string, token *addedToken) {
	if s.roots[pattern[0]] == nil {
		s.roots[pattern[0]] = &trieNode{}
	}
	node := s.roots[pattern[0]]
	for i := 1; i < len(pattern); i++ {
		if node.child(pattern[i]) == nil {
			node.labels += pattern[i : i+1]
			node.children = append(node.children, &trieNode{})
		}
		node = node.child(pattern[i])
	}
	if node.token == nil || token.Special && !node.token.Special {
		node.token = token
	}
}

// find returns the leftmost token at or after byte from, the longest of those.
func (s *addedSet) find(text string, from int) (token *addedToken, start, end int) {
	for start = from; start < len(text); start++ {
		node := s.roots[text[start]]
		for i := start + 1; node != nil; i++ {
			if node.token != nil {
				token, end = node.token, i
			}
			if i == len(text) {
				break
			}
			node = node.child(text[i])
		}
		if token != nil {
			break
		}
	}
	return token, start, end
}

// split yields each added token with the plain text before it, which may be
// empty, and last the remaining text with nil.
func (s *addedSet) split(text string) iter.Seq2[string, *addedToken] {
	return func(yield func(string, *addedToken) bool) {
		taken, spaceEnd := 0, 0
		// As in the library, the search goes on where the match ended, even
		// if the token is passed over or swallows the spaces that follow.
		for token, start, end := s.find(text, 0); token != nil; token, start, end = s.find(text, end) {
			if token.SingleWord && touchesWord(text[:start], text[end:]) {
				continue
			}
			before := text[min(taken, start):start]
			if token.LeftStrip {
				before = strings.TrimRightFunc(before, unicode.IsSpace)
			}
			stop := end
			if token.RightStrip {
				spaceEnd = ucd.Skip(text, max(end, spaceEnd), ucd.Space)
				stop = spaceEnd
			}
			swallowed := token.LeftStrip && stop <= taken
			if !swallowed && !yield(before, token) {
				return
			}
			taken = stop
		}
		yield(text[taken:], nil)
	}
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return ucd.IsWord(last) || ucd.IsWord(first)
}
