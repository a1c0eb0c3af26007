//go:build unix

package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gavel/internal/testutil"
	"gavel/model/tiny"
)

func readGuideFile(name string) string { return string(testutil.Must(os.ReadFile(name))) }

// knowingServer stands for Jev and for the larger model: it looks a ticket's labels up by its body.
func knowingServer(t *testing.T, calls *atomic.Int32) string {
	tickets := testutil.Must(csv.NewReader(strings.NewReader(readGuideFile("later.csv"))).ReadAll())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ State struct{ Body string } }
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			http.NotFound(w, r)
			return
		}
		calls.Add(1)
		team, refund := "billing", 0
		if at := slices.IndexFunc(tickets, func(row []string) bool { return row[2] == request.State.Body }); at >= 0 {
			team, refund = tickets[at][3], strings.Count(tickets[at][4], "yes")
		}
		teams := map[string]int{"billing": 0, "shipping": 0, "technical": 0, "account": 0}
		teams[team] = 1
		const reply = `{"model":"jev-mock","answers":{"team":{"type":"choice","choice":%q,"probabilities":%s},` +
			`"refund":{"type":"noul","noul":%d}},"usage":{"input_tokens":100}}`
		fmt.Fprintf(w, reply, team, testutil.Must(json.Marshal(teams)), refund)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// guideShell runs the guide's lines, with the mock in place of each remote or large model.
type guideShell struct {
	t         *testing.T
	mock      string
	calls     atomic.Int32
	variables map[string]string
	server    *runningServer
	// printed has, for each command, what each run of it gave.
	printed map[string][]string
}

func (s *guideShell) run(line string) {
	words := strings.Fields(strings.TrimSuffix(strings.TrimSpace(line), "&"))
	for i, word := range words {
		words[i] = os.Expand(word, func(name string) string { return s.variables[name] })
	}
	name, value, _ := strings.Cut(words[0], "=")
	switch {
	case name == "STRONG":
		s.variables[name] = s.mock
	case name == "JEV":
		_, options, _ := strings.Cut(value, ",")
		s.variables[name] = s.mock + "," + options
	case name == "SERVER":
		s.variables[name] = "PID"
	case slices.Equal(words, []string{"kill", "-HUP", "PID"}):
		s.printed[name] = append(s.printed[name], s.server.reload(s.t))
	case strings.Join(words, " ") == "curl -s http://127.0.0.1:8008/v1/systemone -d @request.json":
		s.printed[name] = append(s.printed[name], s.server.post(readGuideFile("request.json")).body)
	case name != "gavel":
		s.t.Fatalf("this test cannot run %q", line)
	case words[1] == "serve":
		if s.server != nil {
			s.server.stop()
		}
		s.server = startServer(s.t, words[2:]...)
	default:
		s.runGavel(words[1:])
	}
}

func (s *guideShell) runGavel(args []string) {
	// The log is written in the background.
	for start := time.Now(); args[1] == "decisions.jsonl" && !strings.HasSuffix(readGuideFile(args[1]), "\n"); {
		if time.Since(start) > time.Minute {
			s.t.Fatal("the decision log stayed empty")
		}
		time.Sleep(5 * time.Millisecond)
	}
	before := s.calls.Load()
	got := runGavel(s.t, "", args...)
	if got.status != 0 {
		s.t.Fatalf("%q: %+v", args, got)
	}
	if slices.Contains(args, "jev.jsonl") && s.calls.Load() != before {
		s.t.Errorf("%q called Jev", args)
	}
	s.printed[args[0]] = append(s.printed[args[0]], got.stdout)
}

func TestTheGuidesCommandsWork(t *testing.T) {
	guide, dir := readGuideFile("../../docs/guide.md"), t.TempDir()
	testutil.Check(os.CopyFS(dir, os.DirFS("../../docs/tickets")))
	t.Chdir(dir)
	t.Setenv("TYPESAFE_API_KEY", "a key for the mock")
	t.Setenv("GAVEL_ENCODER", filepath.Join(tiny.Dir("head-bert"), "encoder"))
	s := &guideShell{t: t, variables: map[string]string{}, printed: map[string][]string{}}
	s.mock = knowingServer(t, &s.calls)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(guide, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", "")) {
			s.run(line)
		}
	}

	s.printed["files"] = []string{readGuideFile("report.html"), readGuideFile("labelled.csv")}
	for command, runs := range map[string][][]string{
		"train":  {{"team\n  Accuracy", "refund\n  Accuracy"}, {"on 100 distinct texts", "on 41 distinct model-labelled"}},
		"bench":  {{"100.0% (80)"}, {"greement"}},
		"report": {{}, {"greement", "hreshold"}},
		"label":  {{"40 answered"}},
		"curl":   {{`"model":"head"`, `"x_answered_by"`}, {`"model":"jev-mock"`}},
		"kill":   {{"Serving head", "failures=0"}},
		"files":  {{"falling back on strong", "1,000,000"}, {"team_answer,team_probability", "team_unsure"}},
	} {
		if len(s.printed[command]) != len(runs) {
			t.Fatalf("the guide ran %s %d times, want %d", command, len(s.printed[command]), len(runs))
		}
		for i, parts := range runs {
			for _, part := range parts {
				if !strings.Contains(s.printed[command][i], part) {
					t.Errorf("run %d of %s lacks %q:\n%.3000s", i+1, command, part, s.printed[command][i])
				}
			}
		}
	}

	// The head learnt from the log, and is sure of some of its tickets without the fallback.
	s.server.stop()
	cascade, own := startServer(t, "head", "--fallback", s.mock, "--fallback-below", "0.9"), 0
	for line := range strings.Lines(readGuideFile("jev.jsonl")) {
		call := served{body: line}
		reply, logged := cascade.post(call.at("request")), call.at("response", "answers", "team", "choice")
		if logged != "" && reply.at("answers", "team", "choice") != logged {
			t.Errorf("%s got %s", call.at("request", "state"), reply.body)
		}
		if reply.status == http.StatusOK && reply.at("answers", "team", "x_answered_by") == "" {
			own++
		}
	}
	if own == 0 {
		t.Error("the head sent every ticket to the fallback")
	}
}
