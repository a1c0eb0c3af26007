package serve

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gavel/internal/testutil"
	"gavel/model"
	"gavel/model/tree"
)

func newLoggingServer(t *testing.T, config Config, models ...model.Model) *Server {
	t.Helper()
	config.DecisionLog = filepath.Join(t.TempDir(), "decisions.jsonl")
	return newServer(t, config, models...)
}

type loggedLine string

// at returns a field as compact JSON, but a string without its quotes.
func (l loggedLine) at(path ...any) string {
	return tree.Text(tree.At(testutil.Must(model.ParseValue([]byte(l))), path...))
}

// loggedLines closes s.
func loggedLines(t *testing.T, s *Server) (lines []loggedLine) {
	t.Helper()
	s.Close()
	for line := range strings.Lines(string(testutil.Must(os.ReadFile(s.config.DecisionLog)))) {
		if !json.Valid([]byte(line)) || !strings.HasSuffix(line, "\n") {
			t.Fatalf("the log has the line %q", line)
		}
		lines = append(lines, loggedLine(line))
	}
	return lines
}

func TestTheDecisionLogHasEachRequestAndItsReply(t *testing.T) {
	s := newLoggingServer(t, Config{}, &fake{name: "m"})
	sent := "{\r\n" + body(`"state": "two\nlines"`, `"note": 1.50`)[1:] + "\n"
	response := post(s, sent)
	get(s, "/v1/models")
	send(s, newPostTo("/v1/route", body()))

	lines := loggedLines(t, s)
	line := lines[0]
	if _, err := time.Parse(time.RFC3339, line.at("time")); err != nil || len(lines) != 1 || line.at("version") != "1" {
		t.Fatalf("got %v: %v", lines, err)
	}
	if line.at("request") != loggedLine(sent).at() || line.at("response")+"\n" != response.Body.String() {
		t.Errorf("%s with the reply %s was logged as %s", sent, response.Body, line)
	}
	if line.at("request_id") != response.Header().Get("X-Request-Id") || strings.Contains(string(line), "shadow") {
		t.Errorf("got %s", line)
	}
}

func TestTheDecisionLogHasEveryDialectInJevsFormAndSaysWhoAnswered(t *testing.T) {
	config := fallsBackTo(picksFirst, 0.7)
	config.StrictJev = true
	s := newLoggingServer(t, config, &fake{name: "m"})
	post(s, body(sureAndUnsure))
	postBatch(s, batchOf(`"one", "two"`, sureAndUnsure))
	send(s, newPostTo(decisionsPath, `{"input": "three", "questions": [
		{"type": "choice", "name": "sure", "instructions": "", "choices": [{"value": "a"}, {"value": "b"}]},
		{"type": "choice", "name": "unsure", "instructions": "", "choices": [{"value": "a"}, {"value": "b"}, {"value": "c"}]}]}`))
	send(s, newPostTo(mcpPath, `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "decide", "arguments": `+
		body(sureAndUnsure, `"state": "four"`)+`}}`, mcpHeaders...))

	var states []string
	for _, line := range loggedLines(t, s) {
		request := testutil.Must(model.ParseRequest([]byte(line.at("request"))))
		states = append(states, request.State.Text)
		by := func(id string) string { return line.at("response", "answers", id, "x_answered_by") }
		if len(request.Questions) != 2 || by("sure") != "" || by("unsure") != "big" {
			t.Errorf("got %s", line)
		}
	}
	if got := strings.Join(states, " "); got != "hi one two three four" {
		t.Errorf("the logged states are %q", got)
	}
}

func TestTheDecisionLogHasOneLineForACallThatFailed(t *testing.T) {
	s := newLoggingServer(t, Config{APIKey: "key"}, &fake{name: "m"})
	const key = "Authorization: Bearer key"
	post(s, body())
	post(s, "{\n\xff", key)
	send(s, newPostTo(batchPath, batchOf("1, 2", `"model": "other"`), key))
	lines := loggedLines(t, s)
	if len(lines) != 2 || lines[0].at("request") != "" || lines[1].at("request", "states") != "[1,2]" {
		t.Fatalf("got %v", lines)
	}
	for _, line := range lines {
		if line.at("status") != "400" || line.at("response", "detail") == "" {
			t.Errorf("got %s", line)
		}
	}
}

func TestAFullDiskFailsNoRequestAndItsLinesAreCounted(t *testing.T) {
	const fullDisk = "/dev/full"
	if _, err := os.Stat(fullDisk); err != nil {
		t.Skip(err)
	}
	s := newServer(t, Config{DecisionLog: fullDisk}, &fake{name: "m"})
	for range 3 {
		expect(t, post(s, body()), 200, "answers")
	}
	s.Close()
	expect(t, get(s, "/metrics"), 200, "gavel_decision_log_lost_lines_total 3")
}
