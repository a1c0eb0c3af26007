package tokenize

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestALimitChangesNoTextWithinItAndNeverOvercounts(t *testing.T) {
	for _, path := range allPaths() {
		tokenizer, next := builtIn(t, path), seededTexts(t, path)
		for i := range 200 {
			text := next()
			if i%2 == 0 { // one long word
				text = strings.Join(strings.Fields(text), "") + "a"
				text = strings.Repeat(text, 1+2*longWord/len(text))
			}
			want, err := tokenizer.Encode(text)
			if err != nil {
				continue
			}
			if got, err := EncodeUpTo(tokenizer, text, len(want)); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s: at its own length, %+.80q gave %v", path, text, err)
			}
			_, err = EncodeUpTo(tokenizer, text, len(want)/2)
			if tooMany, is := errors.AsType[*TooManyError](err); is && (tooMany.AtLeast > len(want) || tooMany.AtLeast <= len(want)/2) {
				t.Fatalf("%s: %+.80q has %d tokens, and gave %v", path, text, len(want), err)
			}
		}
	}
}

func TestEncodingStopsAtItsLimit(t *testing.T) {
	tokenizer := builtIn(t, fixturePath("english"))
	for _, c := range []struct {
		unit string
		most int
	}{{"the order is late ", 1001}, {"a", 1 << 20}} {
		_, err := EncodeUpTo(tokenizer, strings.Repeat(c.unit, 1<<20/len(c.unit)), 1000)
		if tooMany, is := errors.AsType[*TooManyError](err); !is || tooMany.AtLeast > c.most+8 {
			t.Errorf("a megabyte of %q gave %v", c.unit, err)
		}
	}
	e := &encoder{model: tokenizer.(*pipeline).model, most: 1000}
	if err := e.word([]byte(strings.Repeat("a", 1<<20))); err == nil || len(e.ids) > 0 {
		t.Errorf("a word that could not fit was merged into %d tokens", len(e.ids))
	}
}
