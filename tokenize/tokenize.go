// Package tokenize turns text into the token ids that Hugging Face's tokenizers
// library gives for the same tokenizer.json.
//
// The built-in engine covers the pipelines of the catalog's models and of sentence encoders:
// BPE, WordPiece and Unigram. It refuses any other by name.
// With the build tag hftokenizers, those go to the library itself.
package tokenize

import (
	"errors"
	"fmt"
)

// Tokenizer is a loaded tokenizer.json. It is safe for concurrent use.
type Tokenizer interface {
	// Encode returns the ids of text, which must be valid UTF-8. It adds no
	// template tokens, and neither truncates nor pads.
	Encode(text string) ([]int32, error)
	// ID returns the id of a token of the vocabulary or an added token.
	ID(token string) (int32, bool)
	// Size returns the highest id plus one.
	Size() int
	// LineBreaks counts the line feeds in each token that has any. It holds only for
	// a vocabulary that spells bytes as ByteLevel does, and leaves out added tokens.
	LineBreaks() map[int32]int
}

// Load reads the tokenizer.json at path.
func Load(path string) (Tokenizer, error) {
	t, err := loadBuiltIn(path)
	if refusal, ok := errors.AsType[unsupportedError](err); ok {
		t, err = loadRefused(path, refusal)
	}
	if err != nil {
		return nil, fmt.Errorf("load tokenizer %s: %w", path, err)
	}
	return t, nil
}

// unsupportedError names a part of a sound file that the built-in engine lacks.
type unsupportedError string

func (e unsupportedError) Error() string {
	return "the built-in tokenizer does not support " + string(e)
}

func unsupported(format string, args ...any) error {
	return unsupportedError(fmt.Sprintf(format, args...))
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w; download or export the file again", fmt.Errorf(format, args...))
}

var errInvalidUTF8 = errors.New("the text is not valid UTF-8; convert it to UTF-8 first")
