package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"gavel/model"
	"gavel/serve"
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
		"UTF-16LE":          unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE":          unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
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
		"{\"state\": \"caf\xe9\"}": "not valid UTF-8 at line 1, column 15",
		"\xff\xfe\"\x00\x3d\xd8":   "damaged UTF-16",
		"\xff\xfe{\x00}":           "damaged UTF-16",
		"\xff\xfe\x00\x00":         "UTF-32",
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

func TestReplyTable(t *testing.T) {
	levels := []model.Option{
		{Label: "0", Description: model.Text("calm\nand kind")},
		{Label: "1", Description: model.Value{Kind: model.Array, Items: []model.Value{model.Text("angry")}}},
	}
	reply := serve.Reply{
		Result: model.Result{
			Answers: []model.Answer{
				{ID: "team\x1b[2J", Type: model.Choice, Options: []model.Option{{Label: "配送"}, {Label: "billing\u202e"}}, Probabilities: []float64{0.25, 0.75}, Orders: 2, OrdersAgreed: 1},
				{ID: "mood", Type: model.Score, Options: levels, Probabilities: []float64{0.4, 0.6}},
				{ID: "late", Type: model.Noul, Options: []model.Option{{Label: "false"}, {Label: "true"}}, Probabilities: []float64{0, 1}},
			},
			Usage: model.Usage{
				InputTokens: 90, StateTokens: 40, StateTokensDropped: 7, Truncated: []string{"late"}, Widened: []string{"mood"},
				Windowed: []string{"mood"}, Narrowed: []string{"mood"}, Rechecked: 2,
			},
		},
		MinConfidence: model.Thresholds{"default": 0.7},
		Timing:        serve.Timing{Total: 12500 * time.Microsecond},
	}
	const want = `team\x1b[2J: billing\u202e (choice, confidence 0.50)
  ███████████████░░░░░  75.0%  billing\u202e
  █████░░░░░░░░░░░░░░░  25.0%  配送
  Orders: 1 of 2 orders of the options gave this answer.

mood: 0.60 (score from 0 to 1, confidence 0.20)
  ████████░░░░░░░░░░░░  40.0%  0 calm\nand kind
  ████████████░░░░░░░░  60.0%  1 ["angry"]
  Abstained: no probability reaches the min_confidence of 0.7.
  Widened: the instructions and options got more than their usual token budget.
  Windowed: the state was read in overlapping parts.
  Narrowed: the options were compared in rounds.

late: 1.00 (noul)
  ░░░░░░░░░░░░░░░░░░░░   0.0%  false
  ████████████████████ 100.0%  true
  Cut: the model did not read all of this question's input.

Cut: up to 7 of the state's 40 tokens were not read.
Close calls run again in fp32: 2.
laya (cpu, bf16) read 90 tokens in 12.5 ms.
`
	if diff := cmp.Diff(want, replyTable(reply, model.Info{Name: "laya", Device: "cpu", Precision: "bf16", Guard: "fp32"})); diff != "" {
		t.Error(diff)
	}
}
