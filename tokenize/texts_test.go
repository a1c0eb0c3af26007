package tokenize

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fixtures are the tokenizers that scripts/oracles/record_tokenizers.py and record_unigram.py write.
var fixtures = []string{"english", "multilingual", "kev", "qwen-marks", "byte-options", "char-options", "unigram"}

func fixturePath(name string) string { return filepath.Join("testdata", name+".json") }

// allPaths adds the files in GAVEL_TEST_TOKENIZERS, a list like PATH, to the fixtures.
func allPaths() []string {
	paths := filepath.SplitList(os.Getenv("GAVEL_TEST_TOKENIZERS"))
	for _, name := range fixtures {
		paths = append(paths, fixturePath(name))
	}
	return paths
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func save(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tokenizer.json")
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

// edited saves a copy of a fixture with the first old replaced.
func edited(t testing.TB, name, old, replacement string) string {
	t.Helper()
	before, after, found := strings.Cut(string(contents(t, fixturePath(name))), old)
	if !found {
		t.Fatalf("%s has no %s", name, old)
	}
	return save(t, []byte(before+replacement+after))
}

func builtIn(t testing.TB, path string) Tokenizer {
	t.Helper()
	tokenizer, err := loadBuiltIn(path)
	check(t, err)
	return tokenizer
}

func encode(t testing.TB, tokenizer Tokenizer, text string) []int32 {
	t.Helper()
	ids, err := tokenizer.Encode(text)
	if err != nil {
		t.Fatalf("Encode(%+q): %v", text, err)
	}
	return ids
}

// seededTexts returns a source of awkward texts for the tokenizer at path. They
// mix the recorded pieces, added tokens, parts of those, and arbitrary characters.
func seededTexts(t testing.TB, path string) func() string {
	t.Helper()
	var groups [][]string
	check(t, json.Unmarshal(contents(t, fixturePath("pieces")), &groups))
	f, err := readFile(path)
	check(t, err)
	rng := rand.New(rand.NewPCG(1, 2))
	return func() string {
		var text strings.Builder
		for range 1 + rng.IntN(16) {
			switch kind := rng.IntN(16); {
			case kind == 0:
				text.WriteRune(rng.Int32N(0x3400))
			case kind == 1:
				text.WriteRune(rng.Int32N(0x20000))
			case kind < 5 && len(f.AddedTokens) > 0:
				token := []rune(f.AddedTokens[rng.IntN(len(f.AddedTokens))].Content)
				cut := rng.IntN(len(token))
				text.WriteString(string([][]rune{token, token, token[:cut], token[cut:]}[rng.IntN(4)]))
			default:
				group := groups[rng.IntN(len(groups))]
				piece := group[rng.IntN(len(group))]
				if rng.IntN(100) == 0 {
					piece = strings.Repeat(piece, rng.IntN(40))
				}
				text.WriteString(piece)
			}
		}
		return text.String()
	}
}
