package jsonshape

import (
	"fmt"
	"testing"
)

func TestSizesCountOnlyWhatIsOutsideStrings(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": [1, [2, 3, 4]], "b": {}}`: "[2 2 3 1]",
		`["a,[", "\",{", "\\", 1]`:       "[4]",
		`["\\\",", ""]`:                  "[2]",
		`[[[[1, 2]]], 3]`:                "[1 1 1]",
		`[1, "never closed, [`:           "[2]",
		`], [1]`:                         "[]",
		`"`:                              "[]",
	} {
		if got := fmt.Sprint(Sizes([]byte(text), 3)); got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestCountGivesAllEntriesAndTheDeepestNesting(t *testing.T) {
	for text, want := range map[string][2]int{
		`{"a": [1, [2, 3, 4]], "b": {}}`: {8, 3},
		`["a,[", "\",{"]`:                {2, 1},
		`7`:                              {0, 0},
	} {
		if entries, depth := Count([]byte(text)); [2]int{entries, depth} != want {
			t.Errorf("%s gave %d entries and the depth %d, want %v", text, entries, depth, want)
		}
	}
}
