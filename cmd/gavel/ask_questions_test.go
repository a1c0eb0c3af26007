package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/tree"
)

const ticketSchema = `{"properties": {
	"team": {"enum": ["shipping", "billing", 7], "description": "Who?"},
	"stars": {"type": "integer", "minimum": 3, "maximum": 5}}}`

// ticketSchemaAsks is what ticketSchema asks.
const ticketSchemaAsks = `{
	"team": {"type": "choice", "instructions": "Who?", "criteria": ["shipping", "billing", "7"]},
	"stars": {"type": "score", "instructions": "Score ` + "`stars`" + ` from 3 to 5", "criteria": ["3", "4", "5"]}}`

func askedOfTiny(t *testing.T, stdin string, args ...string) model.Value {
	t.Helper()
	got := runGavel(t, stdin, append([]string{"ask", "--json", "tiny=" + tinyLaya}, args...)...)
	reply, err := model.ParseValue([]byte(got.stdout))
	if got.status != 0 || err != nil {
		t.Fatalf("got %+v", got)
	}
	return reply
}

func expectSameAnswers(t *testing.T, got, want model.Value) {
	t.Helper()
	if got, want := tree.Text(tree.At(got, "answers")), tree.Text(tree.At(want, "answers")); got != want || got == "" {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// ticketValues reads the object of ticketSchema off a reply.
func ticketValues(reply model.Value) string {
	team := map[string]string{"shipping": `"shipping"`, "billing": `"billing"`, "7": "7"}[tree.At(reply, "answers", "team", "choice").Text]
	var stars, top string
	for i, level := range tree.At(reply, "answers", "stars", "probabilities").Fields {
		if level.Value.Text > top { // All are spelt 0.ddd.
			stars, top = "345"[i:i+1], level.Value.Text
		}
	}
	return `{"team":` + team + `,"stars":` + stars + `}`
}

func TestFlagsAskWhatARequestWould(t *testing.T) {
	want := askedOfTiny(t, `{"state": "Charged twice", "questions": {
		"choice": {"type": "choice", "instructions": "Who?", "criteria": ["shipping", "billing, refunds"]},
		"noul": {"type": "noul", "instructions": "Late?"}, "noul2": {"type": "noul", "instructions": "Rude, or not?"}}}`)
	flags := []string{"--choice", `shipping , "billing, refunds"`, "--instructions", "Who?", "--noul", "Late?", "--noul", "Rude, or not?"}
	expectSameAnswers(t, askedOfTiny(t, "", append(flags, "Charged twice")...), want)
	expectSameAnswers(t, askedOfTiny(t, "\uFEFFCharged twice\r\n", flags...), want)

	want = askedOfTiny(t, `{"state": "Hi", "questions": {"score": {"type": "score", "criteria": ["calm", "angry"]}}}`)
	expectSameAnswers(t, askedOfTiny(t, "", "Hi", "--score", "calm,angry"), want)
}

func TestASchemaGivesItsObject(t *testing.T) {
	path := filepath.Join(t.TempDir(), "schema.json")
	testutil.Check(os.WriteFile(path, []byte("\uFEFF"+ticketSchema), 0o600))
	want := askedOfTiny(t, `{"state": "Hi", "questions": `+ticketSchemaAsks+`}`)
	whole := askedOfTiny(t, "", "Hi", "--schema", path)
	expectSameAnswers(t, whole, want)
	got := runGavel(t, "Hi", "ask", tinyLaya, "--schema", path)
	if values := ticketValues(want); got.stdout != values+"\n" || tree.Text(tree.At(whole, "values")) != values || !strings.Contains(got.stderr, "%") {
		t.Errorf("got %+v and %s, want %s", got, tree.JSON(whole), values)
	}
}

func TestQuestionFlagsAreCheckedBeforeLoading(t *testing.T) {
	for want, args := range map[string][]string{
		"at least two options":       {"hi", "--choice", "a", "--choice", "b"},
		"spare comma":                {"hi", "--score", "a,b,"},
		"line of CSV":                {"hi", "--choice", `a,"b`},
		`have the label "a"`:         {"hi", "--choice", "a,a"},
		"nothing to judge":           {"hi", "--noul", " "},
		"exactly one --choice":       {"hi", "--choice", "a,b", "--score", "a,b", "--instructions", "Which?"},
		"holds all the questions":    {"hi", "--noul", "Late?", "--schema", "s.json"},
		"no text to ask about":       {"--noul", "Late?"},
		"pipe the text in":           {"main.go", "--noul", "Late?"},
		"not UTF-8":                  {"caf\xe9", "--noul", "Late?"},
		"about a text with --choice": {"I was charged twice"},
	} {
		runGavel(t, "", append([]string{"ask", "./absent"}, args...)...).expectFailure(t, want)
	}
	runGavel(t, `{"properties": {"name": {"type": "string"}}}`, "ask", "./absent", "hi", "--schema", "-").expectFailure(t, `property "name"`, "enum")
}

func TestAskHandsAURLTheWholeRequest(t *testing.T) {
	const reply = `{"model":"far","answers":{"late":{"noul":0.25}},"truncated":true}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"temperature":2`) {
			t.Errorf("got %s", body)
		}
		_, _ = io.WriteString(w, reply)
	}))
	defer server.Close()
	const request = `{"state": "hi", "temperature": 2, "questions": {"late": {"type": "noul", "instructions": "Late?"}}}`
	if got := runGavel(t, request, "ask", server.URL, "--json"); got.stdout != reply+"\n" {
		t.Errorf("got %+v", got)
	}
	if got := runGavel(t, request, "ask", server.URL); !strings.Contains(got.stdout, "late: 0.25") || !strings.Contains(got.stdout, "Cut: ") {
		t.Errorf("got %+v", got)
	}
	runGavel(t, request, "ask", server.URL+",dialect=openai").expectFailure(t, "temperature: ", "no such field")
	runGavel(t, request, "ask", server.URL, "--overflow", "error").expectFailure(t, "--overflow applies to a model that gavel loads")
}

func TestAskTakesAFolderOfAnyName(t *testing.T) {
	folder := testutil.Must(filepath.Abs(tinyLaya))
	t.Chdir(t.TempDir())
	testutil.Symlink(t, folder, "lr=0.1,seed=2")
	if got := runGavel(t, ticketRequest, "ask", "lr=0.1,seed=2", "--json"); !strings.HasPrefix(got.stdout, `{"model":"lr=0.1,seed=2"`) {
		t.Errorf("got %+v", got)
	}
}

func TestAPipedStateKeepsItsFence(t *testing.T) {
	for _, text := range []string{"```sh\nls\n```", "```json\n{\"a\": 1}\n```"} {
		want := askedOfTiny(t, "", text, "--noul", "Is it code?")
		expectSameAnswers(t, askedOfTiny(t, text+"\n", "--noul", "Is it code?"), want)
	}
	expectSameAnswers(t, askedOfTiny(t, "```json\n"+ticketRequest+"```\n"), askedOfTiny(t, ticketRequest))
}

func TestAskPassesOnWhatAServerSaysOfEachAnswer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"answers":{"noul":{"noul":0.9,"x_answered_by":"kev"},
			"noul2":{"noul":0.6,"x_fallback_error":"HTTP 401","x_low_confidence":true,"x_abstention_threshold":0.8}}}`)
	}))
	defer server.Close()
	got := runGavel(t, "", "ask", server.URL, "hi", "--noul", "Late?", "--noul", "Rude?")
	first, second, _ := strings.Cut(got.stdout, "noul2:")
	if !strings.Contains(first, "the fallback, kev") || strings.Contains(first, "Abstained") ||
		!strings.Contains(second, "HTTP 401") || !strings.Contains(second, "threshold of 0.8") {
		t.Errorf("got %+v", got)
	}
}
