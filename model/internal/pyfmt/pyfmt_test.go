package pyfmt

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// scripts/oracles/record_pyfmt.py writes the pairs. Package model's tests hold
// AppendString to Python in the same way.
func TestNumberPrintsAsPython(t *testing.T) {
	data, err := os.ReadFile("testdata/numbers.json")
	if err != nil {
		t.Fatal(err)
	}
	var pairs [][2]string
	if err := json.Unmarshal(data, &pairs); err != nil || len(pairs) == 0 {
		t.Fatalf("read %d pairs: %v", len(pairs), err)
	}
	for _, pair := range pairs {
		if got := Number(pair[0]); got != pair[1] {
			t.Errorf("Number(%s) = %s, and Python prints %s", pair[0], got, pair[1])
		}
	}
}

func TestNumberLeavesOtherTextAlone(t *testing.T) {
	for _, text := range []string{"", "seven", "1e999"} {
		if got := Number(text); got != text {
			t.Errorf("Number(%q) = %q", text, got)
		}
	}
}

func TestIsSpaceIncludesSeparatorControls(t *testing.T) {
	if got := strings.TrimFunc("\x1c\u00a0 \x1bx\u200b\x1f\u3000", IsSpace); got != "\x1bx\u200b" {
		t.Errorf("stripped to %q", got)
	}
}
