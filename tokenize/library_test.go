//go:build hftokenizers

package tokenize

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// comparer returns a check that both engines give a text the same ids.
func comparer(t *testing.T, path string) func(string) {
	t.Helper()
	ours := builtIn(t, path)
	theirs, err := loadLibrary(path)
	check(t, err)
	return func(text string) {
		// The binding cannot take NUL; the recorded ids cover it.
		text = strings.ReplaceAll(text, "\x00", "\x02")
		if got, want := encode(t, ours, text), encode(t, theirs, text); !slices.Equal(got, want) {
			t.Fatalf("Encode(%+q) = %v, want %v", text, got, want)
		}
	}
}

func TestBuiltInEqualsLibrary(t *testing.T) {
	for _, path := range allPaths() {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			compare, next := comparer(t, path), seededTexts(t, path)
			for range 100_000 {
				compare(next())
			}
		})
	}
}

// classProbe saves Qwen's pipeline with marks as letters, and merges that show
// whether a character stays in one piece with the a, ! or tab before it.
func classProbe(t *testing.T) string {
	t.Helper()
	vocab, merges := map[string]int{}, [][2]string{}
	for _, r := range byteRunes {
		vocab[string(r)] = len(vocab)
	}
	for _, b := range []byte("a!\t") {
		for _, r := range byteRunes {
			pair := [2]string{string(byteRunes[b]), string(r)}
			vocab[pair[0]+pair[1]], merges = len(vocab), append(merges, pair)
		}
	}
	var probe map[string]any
	check(t, json.Unmarshal(contents(t, fixturePath("qwen-marks")), &probe))
	probe["model"] = map[string]any{"type": "BPE", "vocab": vocab, "merges": merges}
	probe["added_tokens"] = []addedToken{{ID: int32(len(vocab)), Content: "<w>", SingleWord: true}}
	data, err := json.Marshal(probe)
	check(t, err)
	return save(t, data)
}

// This fails when the library's Unicode has moved: run unicode_tables.py again.
func TestEveryCharacterEqualsLibrary(t *testing.T) {
	t.Parallel()
	compare, compareByRegex := comparer(t, classProbe(t)), comparer(t, fixturePath("byte-options"))
	for r := range unicode.MaxRune + 1 {
		if unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.P, unicode.S, unicode.Z, unicode.Cc, unicode.Cf) || r%101 == 0 {
			c := string(r)
			compare("a" + c + "0!" + c + "0\t" + c + "0 <w>" + c + " a\u0345" + c + "\u0334\u0301 " + norm.NFD.String(c))
			compareByRegex(c + "don " + c + "2024")
		}
	}
}

func TestLoadHandsRefusedPipelinesToTheLibrary(t *testing.T) {
	const shared = `{"version":"1.0",` + truncation + `,"normalizer":{"type":"Lowercase"},"pre_tokenizer":{"type":"Whitespace"},
		"padding":{"strategy":{"Fixed":9},"direction":"Right","pad_id":0,"pad_type_id":0,"pad_token":"?"},
		"added_tokens":[{"id":3,"content":"<s>","special":true,"normalized":false,"single_word":false,"lstrip":false,"rstrip":false}],"model":`
	for _, model := range []string{
		`{"type":"WordLevel","unk_token":"?","vocab":{"?":0,"yes":1,"no":2}}`,
		`{"type":"Unigram","unk_id":0,"vocab":[["?",-1],["yes",-1],["no",-1]]}`,
	} {
		tokenizer, err := Load(save(t, []byte(byteOrderMark+shared+model+"}")))
		check(t, err)
		checkRecorded(t, tokenizer, []record{{Text: "<s>No YES ?", IDs: []int32{3, 2, 1, 0}}, {Text: ""}})
		if id, ok := tokenizer.ID("no"); !ok || id != 2 || tokenizer.Size() != 4 {
			t.Errorf("ID = %d, %v and Size = %d; want 2 and 4", id, ok, tokenizer.Size())
		}
		for text, want := range map[string]string{"yes\x00no": "U+0000", "\xff": "UTF-8"} {
			_, err := tokenizer.Encode(text)
			checkError(t, err, want)
		}
	}
}

func TestLibraryFailuresAreErrors(t *testing.T) {
	tokenizer, err := Load(save(t, []byte(`{"model":{"type":"WordLevel","unk_token":"<absent>","vocab":{"yes":0}}}`)))
	check(t, err)
	_, err = tokenizer.Encode("maybe")
	checkError(t, err, "no tokens")
	_, err = Load(edited(t, "english", `"NFC"`, `"Invented"`))
	checkError(t, err, `"Invented", and Hugging Face's library failed too`)
}
