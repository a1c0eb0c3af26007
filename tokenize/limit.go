package tokenize

import (
	"fmt"
	"math"
	"slices"
)

// TooManyError ends the encoding of a text that is beyond its limit.
type TooManyError struct {
	// AtLeast is a number of tokens that the whole text reaches.
	AtLeast int
}

func (e *TooManyError) Error() string {
	return fmt.Sprintf("the text has at least %d tokens", e.AtLeast)
}

// EncodeUpTo is t.Encode, but may give up with a [*TooManyError] once it is sure
// of more than most tokens. Refusing a text then takes little longer than the
// limit's worth of it.
func EncodeUpTo(t Tokenizer, text string, most int) ([]int32, error) {
	if builtIn, is := t.(*pipeline); is {
		return builtIn.encode(text, most)
	}
	return t.Encode(text)
}

// longWord is the size from which a word's tokens are bounded before it is encoded.
const longWord = 1024

// pairSpans has, for each pair of bytes, the length of the longest token that holds it.
type pairSpans [1 << 16]int32

func (b *bpe) newPairSpans() *pairSpans {
	if b.unknown != none && slices.Contains(b.fallback[:], none) {
		return nil
	}
	spans := new(pairSpans)
	for token := range b.vocab {
		for i := 1; i < len(token); i++ {
			pair := int(token[i-1])<<8 | int(token[i])
			spans[pair] = max(spans[pair], int32(len(token)))
		}
	}
	return spans
}

// fewestTokens cuts a long word into pieces that are each as long as their pairs allow.
func (b *bpe) fewestTokens(word []byte) int {
	if len(word) < longWord || b.spans == nil {
		return 1
	}
	tokens, length, allowed := 1, int32(1), int32(math.MaxInt32)
	for i := 1; i < len(word); i++ {
		length++
		allowed = min(allowed, b.spans[int(word[i-1])<<8|int(word[i])])
		if length > allowed {
			tokens++
			length, allowed = 1, math.MaxInt32
		}
	}
	return tokens
}
