package ucd

import (
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

// On short texts of characters that the library knows, x/text is the plain twin.
func TestNFCEqualsXText(t *testing.T) {
	pool := []rune("aeoAU \u0301\u0302\u0323\u0308\u1100\u1161\u11a8")
	var known []rune
	for _, span := range normalizing {
		for r := span[0]; r <= min(span[1], span[0]+600, 0xFFFF); r++ {
			known = append(known, r)
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		var text string
		for range 5 {
			some := string(known[rng.IntN(len(known))])
			text += []string{some, norm.NFD.String(some), string(pool[rng.IntN(len(pool))])}[rng.IntN(3)]
		}
		if got, want := NFC(text), norm.NFC.String(text); got != want {
			t.Fatalf("NFC(%+q) = %+q, want %+q", text, got, want)
		}
	}
}

func TestNFCDepartsFromXText(t *testing.T) {
	marks := strings.Repeat("\u0315", 40)
	for text, want := range map[string]string{
		"o" + marks + "\u0301": "\u00f3" + marks,       // no U+034F
		"a\u1df9\u0301":        "a\u1df9\u0301",        // a mark of Unicode 10 blocks
		"\U00011935\U00011930": "\U00011935\U00011930", // composes since Unicode 13
	} {
		if got := NFC(text); got != want {
			t.Errorf("NFC(%+q) = %+q, want %+q", text, got, want)
		}
	}
}
