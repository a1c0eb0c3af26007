package tokenize

import (
	"slices"
	"testing"
)

func pieces(t testing.TB, split splitter, text string) (all []string) {
	t.Helper()
	check(t, split(text, func(piece string) error {
		all = append(all, piece)
		return nil
	}))
	return all
}

// twinChecker returns a check that, on one text, each hand-written splitter
// equals its regex and merging by heap equals merging by scan.
func twinChecker(t testing.TB) func(*testing.T, string) {
	t.Helper()
	regexes := map[string]splitter{}
	for pattern := range knownSplitters {
		regex, err := newRegexSplitter(pattern)
		check(t, err)
		regexes[pattern] = regex
	}
	model := builtIn(t, fixturePath("english")).(*pipeline).model.(*bpe)
	return func(t *testing.T, text string) {
		t.Helper()
		for pattern, regex := range regexes {
			if got, want := pieces(t, knownSplitters[pattern], text), pieces(t, regex, text); !slices.Equal(got, want) {
				t.Fatalf("%s cuts %+q, want %+q", pattern, got, want)
			}
		}
		var ids []int32
		for _, b := range []byte(text) {
			ids = append(ids, model.lowRunes[byteRunes[b]])
		}
		if got, want := model.merges.applyByHeap(slices.Clone(ids)), model.merges.applyByScan(ids); !slices.Equal(got, want) {
			t.Fatalf("%+q merges to %v, want %v", text, got, want)
		}
	}
}

func TestFastPathsEqualTheirTwins(t *testing.T) {
	checkTwins, next := twinChecker(t), seededTexts(t, fixturePath("english"))
	for range 5000 {
		checkTwins(t, next())
	}
}

func TestRealPatternsHaveFastSplitters(t *testing.T) {
	for _, name := range []string{"kev", "qwen-marks"} {
		f, err := readFile(fixturePath(name))
		check(t, err)
		if pattern := f.PreTokenizer.flatten()[0].Pattern.Regex; knownSplitters[pattern] == nil {
			t.Errorf("no splitter for %s", pattern)
		}
	}
}
