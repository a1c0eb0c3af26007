package tokenize

import (
	"fmt"
	"slices"
	"sync/atomic"
	"unicode/utf8"
)

// none stands for a missing id.
const none = -1

// bpe is a byte-pair-encoding model.
type bpe struct {
	vocab        map[string]int32
	merges       mergeTable
	lowRunes     [0x180]int32 // ids of the characters that cover ByteLevel's alphabet
	fallback     [256]int32   // ids of <0x00> to <0xFF>
	unknown      int32
	fuseUnknown  bool
	ignoreMerges bool
	// whole marks the tokens whose own text has been seen to merge into them.
	// Most words are such a token, and then cost one look-up.
	whole []atomic.Bool
	// spans is nil if a token may stand for other text than its own.
	spans *pairSpans
}

func newBPE(f *file, size int) (*bpe, error) {
	m := &f.Model
	switch {
	case m.Dropout != 0:
		return nil, unsupported("BPE with dropout")
	case m.Prefix != "":
		return nil, unsupported("BPE with continuing_subword_prefix")
	case m.Suffix != "":
		return nil, unsupported("BPE with end_of_word_suffix")
	}
	b := &bpe{
		vocab: m.Vocab.ids, unknown: none, fuseUnknown: m.FuseUnknown, ignoreMerges: m.IgnoreMerges,
		whole: make([]atomic.Bool, size),
	}
	taken := make([]bool, size)
	for _, id := range b.vocab {
		if taken[id] {
			return nil, damaged("two tokens of model.vocab have id %d", id)
		}
		taken[id] = true
	}
	if m.Unknown != nil {
		b.unknown = b.id([]byte(*m.Unknown))
		if b.unknown == none {
			return nil, damaged("unk_token %q is not in model.vocab", *m.Unknown)
		}
	}
	for r := range b.lowRunes {
		b.lowRunes[r] = b.id(utf8.AppendRune(nil, rune(r)))
	}
	for i := range b.fallback {
		b.fallback[i] = none
		if m.ByteFallback {
			b.fallback[i] = b.id(fmt.Appendf(nil, "<0x%02X>", i))
		}
	}
	b.spans = b.newPairSpans()
	return b, b.addMerges(&m.Merges)
}

func (b *bpe) addMerges(list *mergeList) error {
	b.merges = newMergeTable(list.len())
	for rank := range list.len() {
		left, right, joined := list.at(rank)
		leftID, rightID, joinedID := b.id(left), b.id(right), b.id(joined)
		if min(leftID, rightID, joinedID) == none {
			return damaged("the merge of %q and %q needs a token that is not in model.vocab", left, right)
		}
		b.merges.add(leftID, rightID, joinedID)
	}
	return nil
}

func (b *bpe) id(token []byte) int32 {
	if id, ok := b.vocab[string(token)]; ok {
		return id
	}
	return none
}

func (b *bpe) appendWord(ids []int32, word []byte) ([]int32, error) {
	id := b.id(word)
	if id != none && (b.ignoreMerges || b.whole[id].Load()) {
		return append(ids, id), nil
	}
	start := len(ids)
	ids, err := b.appendCharacters(ids, word)
	if err != nil {
		return nil, err
	}
	merged := b.merges.apply(ids[start:])
	if len(merged) == 1 && merged[0] == id {
		b.whole[id].Store(true)
	}
	return ids[:start+len(merged)], nil
}

// appendCharacters appends the ids that merging starts from.
func (b *bpe) appendCharacters(ids []int32, word []byte) ([]int32, error) {
	// As in the library, an unknown token waits for the next known character,
	// and so follows any fallback bytes that come in between.
	waiting := false
	for len(word) > 0 {
		r, size := utf8.DecodeRune(word)
		character := word[:size]
		word = word[size:]
		var id int32
		if int(r) < len(b.lowRunes) {
			id = b.lowRunes[r]
		} else {
			id = b.id(character)
		}
		switch {
		case id != none:
			if waiting {
				ids = append(ids, b.unknown)
				waiting = false
			}
			ids = append(ids, id)
		case b.hasFallback(character):
			for _, part := range character {
				ids = append(ids, b.fallback[part])
			}
		case b.unknown == none:
			return nil, fmt.Errorf(
				"the tokenizer has no token for %q and no unk_token; remove the character from the text", r)
		case waiting && !b.fuseUnknown:
			ids = append(ids, b.unknown)
		default:
			waiting = true
		}
	}
	if waiting {
		ids = append(ids, b.unknown)
	}
	return ids, nil
}

// hasFallback reports whether each byte of a character has a token.
func (b *bpe) hasFallback(character []byte) bool {
	return !slices.ContainsFunc(character, func(part byte) bool { return b.fallback[part] == none })
}
