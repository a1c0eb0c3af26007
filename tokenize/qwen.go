package tokenize

import (
	"errors"
	"slices"
)

// JoiningMarks returns one of Qwen's tokenizers with the pattern of transformers'
// Qwen3_5Tokenizer, in which a combining mark belongs to its word.
func JoiningMarks(t Tokenizer) (Tokenizer, error) {
	return variantOf(t, func(p *pipeline) { p.pre = byteLevel{knownSplitters[qwenMarksPattern]} })
}

// SpellingOut returns one of Qwen's tokenizers that encodes its special tokens, and the other
// added tokens given, as a text of their own. So does transformers' sanitize_control_tokens.
func SpellingOut(t Tokenizer, others ...string) (Tokenizer, error) {
	return variantOf(t, func(p *pipeline) {
		p.spellsOut = func(token *addedToken) bool { return token.Special || slices.Contains(others, token.Content) }
	})
}

func variantOf(t Tokenizer, change func(*pipeline)) (Tokenizer, error) {
	builtIn, is := t.(*pipeline)
	if is {
		_, is = builtIn.pre.(byteLevel)
	}
	if !is {
		return nil, errors.New("the tokenizer is not Qwen's byte-level BPE; use the checkpoint's own")
	}
	variant := *builtIn
	change(&variant)
	return &variant, nil
}
