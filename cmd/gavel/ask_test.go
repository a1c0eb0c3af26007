package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const ticketRequest = `{
  "model": "jev-latest",
  "state": "Café order 😀 charged twice",
  "questions": {
    "team": {"type": "choice", "instructions": "Who?", "criteria": ["billing", "expédition"]},
    "mood": {"type": "score", "instructions": "Mood?", "criteria": ["calm", "angry"]},
    "late": {"type": "noul", "instructions": "Late?"}
  }
}
`

var timingField = regexp.MustCompile(`"x_timing":\{[^}]+\}`)

// askJSON returns the reply of ask --json without its timing.
func askJSON(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	got := runGavel(t, stdin, append([]string{"ask", "--json", "tiny=" + tinyLaya}, args...)...)
	if got.status != 0 || !strings.HasPrefix(got.stdout, `{"model":"tiny","answers":{"team":`) {
		t.Fatalf("got %+v", got)
	}
	return timingField.ReplaceAllString(got.stdout, "")
}

func TestAskReadsFilesAsPeopleSaveThem(t *testing.T) {
	want := askJSON(t, ticketRequest, "-")
	for name, format := range map[string]encoding.Encoding{
		"UTF-8":             unicode.UTF8,
		"UTF-8 with BOM":    unicode.UTF8BOM,
		"UTF-16LE with BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		data, err := format.NewEncoder().Bytes([]byte(strings.ReplaceAll(ticketRequest, "\n", "\r\n")))
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(t.TempDir(), "request.json")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := askJSON(t, "", path); got != want {
			t.Errorf("%s gave %s, want %s", name, got, want)
		}
	}
}

func TestAskRefusesABadRequestBeforeLoading(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	for input, want := range map[string]string{
		"":                         "standard input: the input is empty",
		`{"state": "hi"}`:          "standard input: questions: ",
		"{\"state\": \"caf\xe9\"}": "line 1: the text is not UTF-8",
		"{\x00}\x00":               "as in UTF-16",
		"\xff\xfe\x00\x00":         "save the file as UTF-8",
	} {
		runGavel(t, input, "ask", absent).expectFailure(t, want)
	}
	runGavel(t, "", "ask", absent, absent+".json").expectFailure(t, "absent.json", "- for standard input")
}

func TestAskSaysWhenInputDoesNotFit(t *testing.T) {
	long := strings.Replace(ticketRequest, "charged twice", strings.Repeat("charged twice ", 2000), 1)
	runGavel(t, long, "ask", tinyLaya, "--overflow", "error").expectFailure(t, "tokens, and the limit is")
	if got := runGavel(t, long, "ask", tinyLaya, "--overflow", "truncate"); got.status != 0 || !strings.Contains(got.stdout, "Cut: up to") {
		t.Errorf("got %+v", got)
	}
}

func TestAskSaysWhenItReplacesTheRequestsModel(t *testing.T) {
	got := runGavel(t, strings.Replace(ticketRequest, "jev-latest", "kev-4b", 1), "ask", "tiny="+tinyLaya)
	if got.status != 0 || !strings.Contains(got.stderr, `"kev-4b"; tiny answers`) {
		t.Errorf("got %+v", got)
	}
}
