package main

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gavel/internal/testutil"
	"gavel/serve"
)

func TestAFileOfKeysReadsAsPeopleSaveIt(t *testing.T) {
	const text = "# callers\r\n\r\nalice\tk#1\r\n  bob  k2  # until May\r\nalice k3"
	want := []serve.Key{{Name: "alice", Secret: "k#1"}, {Name: "bob", Secret: "k2"}, {Name: "alice", Secret: "k3"}}
	utf16 := testutil.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
	for _, saved := range []string{text, "\uFEFF" + text, utf16} {
		if got, err := readNamedKeys(strings.NewReader(saved)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %v and %v", saved, got, err)
		}
	}
}

func TestABadFileOfKeysIsRefusedWithoutQuotingAKey(t *testing.T) {
	for text, want := range map[string]string{
		"a k\nSECRET":        "line 2",
		"two words SECRET":   "line 1",
		"bob # left":         "line 1",
		"# nobody\n":         "no key",
		"a SECRET\nb SECRET": `"a" and "b" have the same`,
	} {
		log := expectRefusalToServe(t, want, "absent", "--api-keys", writeServerFile(t, text))
		if strings.Contains(log, "SECRET") {
			t.Errorf("the key is in %s", log)
		}
	}
}
