//go:build hftokenizers

package tokenize

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"unicode/utf8"

	"github.com/daulet/tokenizers"
)

// library is the engine that calls Hugging Face's Rust code.
type library struct {
	vocabulary
	rust *tokenizers.Tokenizer
}

func loadRefused(path string, refusal error) (Tokenizer, error) {
	t, err := loadLibrary(path)
	if err != nil {
		return nil, fmt.Errorf("%w, and Hugging Face's library failed too: %w", refusal, err)
	}
	return t, nil
}

func loadLibrary(path string) (*library, error) {
	f, err := readFile(path)
	if err != nil {
		return nil, err
	}
	vocab, err := newVocabulary(f)
	if err != nil {
		return nil, err
	}
	data, err := readWithoutLimits(path)
	if err != nil {
		return nil, err
	}
	rust, err := tokenizers.FromBytes(data)
	if err != nil {
		return nil, damaged("%w", err)
	}
	t := &library{vocabulary: vocab, rust: rust}
	runtime.AddCleanup(t, func(rust *tokenizers.Tokenizer) { _ = rust.Close() }, rust)
	return t, nil
}

// readWithoutLimits drops the blocks that would make the library cut or pad ids.
func readWithoutLimits(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var blocks map[string]json.RawMessage
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte(byteOrderMark)), &blocks); err != nil {
		return nil, damaged("%w", err)
	}
	delete(blocks, "truncation")
	delete(blocks, "padding")
	return json.Marshal(blocks)
}

func (t *library) Encode(text string) ([]int32, error) {
	if !utf8.ValidString(text) {
		return nil, errInvalidUTF8
	}
	// The binding passes a C string, and would lose all that follows a NUL.
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("this model's tokenizer cannot read the character U+0000; remove it from the text")
	}
	found := t.rust.EncodeWithOptions(text, false).IDs
	runtime.KeepAlive(t)
	// The binding reports a failure as an empty result.
	if len(found) == 0 && strings.TrimSpace(text) != "" {
		return nil, errors.New("this model's tokenizer gave no tokens for the text; " +
			"remove the characters that it does not know")
	}
	ids := make([]int32, len(found))
	for i, id := range found {
		ids[i] = int32(id)
	}
	return ids, nil
}
