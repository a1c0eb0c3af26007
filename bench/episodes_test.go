package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"gavel/bench/internal/record"
	"gavel/bench/internal/sqltest"
	"gavel/bench/report"
	"gavel/bench/workload"
	"gavel/target"
	"gavel/target/cost"
)

func TestMain(m *testing.M) { sqltest.Main(m) }

const goldSQL = "SELECT item FROM sale"

// scripts are a scripted agent's turns, by the question. Every question is the bakery's, db_01.
var scripts = map[string][]sqltest.Reply{
	"stays":     {sqltest.List("db_01"), sqltest.Answer("db_01", "SELECT DISTINCT item FROM sale")},
	"corrects":  {sqltest.List("db_02"), sqltest.List("db_01"), sqltest.Answer("db_01", goldSQL)},
	"as text":   {{Text: `<tool_call>{"name": "list_tables", "arguments": {"database": "db_03"}}</tool_call>`}, sqltest.Answer("db_01", "SELECT 1")},
	"spoils":    {sqltest.List("db_01"), sqltest.Answer("db_02", goldSQL)},
	"scatters":  {sqltest.List("db_01", "db_02"), sqltest.Answer("db_01", "DELETE FROM sale")},
	"omits":     {sqltest.List("db_02"), {Text: `It is db_01. {"sql": "` + goldSQL + `"}`}},
	"is denied": {sqltest.List("db_03"), {Status: http.StatusBadRequest}},
	"guesses":   {sqltest.Answer("db_01", "")},
}

func scripted(r sqltest.Request) sqltest.Reply { return scripts[r.Messages[1].Content][r.Turn()] }

// agentConfig asks the questions of scripts, of which "corrects" and "spoils" are hard. Each id is its question.
func agentConfig(t *testing.T, script func(sqltest.Request) sqltest.Reply) (Config, *sqltest.Chat) {
	var rows []string
	for question := range scripts {
		tags := map[string]string{"corrects": "hard", "spoils": "hard"}[question]
		rows = append(rows, fmt.Sprintf(`{"question_id": %q, "question": %[1]q, "db_id": "bakery", "SQL": %q, "tags": %q}`, question, goldSQL, tags))
	}
	chat := sqltest.NewChat(t, script)
	return Config{
		Workloads: []string{workload.BIRDAgent}, Databases: sqltest.Town(t, "["+strings.Join(rows, ",")+"]"), Out: filepath.Join(t.TempDir(), "out.jsonl"),
		Targets: []target.Target{{Source: chat.URL, Model: "m", Price: cost.Price{Input: 3, Output: 20}}},
	}, chat
}

func rendered(t *testing.T, path, format string, options report.Options) string {
	t.Helper()
	summary, err := report.Load([]string{path}, options)
	var out bytes.Buffer
	if err != nil || summary.Write(&out, format) != nil {
		t.Fatal(err)
	}
	return out.String()
}

// wantFigures checks a JSON report's first workload. A path, such as "0.accuracy.right", starts at its results.
func wantFigures(t *testing.T, text string, want map[string]any) {
	t.Helper()
	var parsed struct{ Workloads []struct{ Results any } }
	if err := json.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	got := map[string]any{}
	for path, wanted := range want {
		value := parsed.Workloads[0].Results
		for step := range strings.SplitSeq(path, ".") {
			switch inside := value.(type) {
			case []any:
				value = inside[step[0]-'0']
			case map[string]any:
				value = inside[step]
			}
		}
		if whole, isInt := wanted.(int); isInt {
			want[path] = float64(whole)
		}
		got[path] = value
	}
	checkEqual(t, want, got)
}

func runAndWant(t *testing.T, c Config, want map[string]any) {
	t.Helper()
	if err := Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	wantFigures(t, rendered(t, c.Out, "json", report.Options{}), want)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %s", part, text)
		}
	}
}

// Of 16 turns, 15 are answered, each for $0.002 as billed and $0.004 at the list price.
func TestAScriptedAgentGetsItsKnownScores(t *testing.T) {
	c, _ := agentConfig(t, scripted)
	c.Concurrency = []int{4}
	before := sqltest.Files(t, c.Databases)
	runAndWant(t, c, map[string]any{
		"0.accuracy.right": 5, "0.accuracy.of": 8, "0.bad_format": 1, "0.service_errors": 1, "0.hard_accuracy.right": 1, "0.hard_accuracy.of": 2,
		"0.first_choice_accuracy.right": 3, "0.first_choice_accuracy.of": 7, "0.several_at_first": 1, "0.corrected": 2, "0.spoiled": 1,
		"0.first_to_final.from": 3.0 / 7, "0.first_to_final.to": 4.0 / 7, "0.first_to_final.p": 1,
		"0.sql_accuracy.right": 4, "0.sql_accuracy.of": 8, "0.database_and_sql_accuracy.right": 2,
		"0.sql_verdicts.wrong": 1, "0.sql_verdicts.failed": 1, "0.sql_verdicts.missing": 2,
		"0.mean_turns": 2, "0.mean_tool_calls": 9.0 / 8, "0.share_of_calls_as_text": 1.0 / 9,
		"0.billed_dollars_per_1000": 15 * 2.0 / 8, "0.list_dollars_per_1000": 15 * 4.0 / 8, "0.share_of_input_cached": 0.4,
		"0.cost.dollars_per_1000.0.attempts": 15 * 2.0 / 8, "0.changed_between_repeats": nil,
	})
	checkEqual(t, before, sqltest.Files(t, c.Databases))
	wantText(t, rendered(t, c.Out, "table", report.Options{}), "from 42.9% at its first choice to 57.1% at its last: 2 corrected, 1 spoiled")
	wantText(t, rendered(t, c.Out, "csv", report.Options{}), ",first_choice_accuracy,", ",0.42857143,")
	wantText(t, strings.ReplaceAll(rendered(t, c.Out, "html", report.Options{}), `</td><td class="text">`, "|"), `aria-label="First against final choice"`,
		"corrects</span>|db_01 (bakery)|db_02 → db_01|db_01|corrected|right", "db_01 &#43; db_02|db_01|right|failed", "|db_01|db_02|spoiled|right", "|db_02|-|bad format|right")
}

func TestAnAgentMayHaveMoreDatabasesThanAChoiceHasOptions(t *testing.T) {
	c, _ := agentConfig(t, func(sqltest.Request) sqltest.Reply { return sqltest.Answer("db_256", "") })
	for i := range 253 {
		sqltest.Write(t, c.Databases, fmt.Sprintf("z%d.db", i), "")
	}
	runAndWant(t, c, map[string]any{"0.valid": 8, "0.confusions.0.answered": "db_256"})
}

func TestRepeatsCountTheAnswersThatChanged(t *testing.T) {
	asked := map[string]int{}
	c, _ := agentConfig(t, func(r sqltest.Request) sqltest.Reply {
		question := r.Messages[1].Content
		switch asked[question]++; {
		case question == "corrects" && asked[question] == 2:
			return sqltest.Answer("db_03", goldSQL)
		case question == "scatters" && asked[question] == 2, question == "is denied" && asked[question] == 3:
			return sqltest.Answer("db_01", "SELECT 2")
		}
		return sqltest.Answer("db_01", goldSQL)
	})
	c.Repeat = 3
	runAndWant(t, c, map[string]any{
		"0.accuracy.right": 23, "0.accuracy.of": 24, "0.changed_between_repeats": 1, "0.sql_changed_between_repeats": 2, "0.first_to_final.questions": 8,
	})
}

func TestARunStopsAtItsCostAndResumes(t *testing.T) {
	c, chat := agentConfig(t, func(sqltest.Request) sqltest.Reply { return sqltest.Answer("db_01", goldSQL) })
	stopsAfter := func(limit float64, requests int) {
		t.Helper()
		c.MaxCost = limit
		if err := Run(t.Context(), c); !errors.Is(err, ErrStopped) || !strings.Contains(err.Error(), "--max-cost") || len(chat.Requests()) != requests {
			t.Errorf("at $%g: got %v after %d requests, want %d", limit, err, len(chat.Requests()), requests)
		}
	}
	stopsAfter(0.007, 4) // with the warm-up
	stopsAfter(0.008, 4)
	stopsAfter(0.012, 6)
	wantText(t, rendered(t, c.Out, "table", report.Options{}), "incomplete: 4 of 8")

	other := c
	other.Limits.Turns = 3
	wantError(t, Run(t.Context(), other), "other limits")
	c.MaxCost = 0.022 // The last attempt reaches it.
	runAndWant(t, c, map[string]any{"0.accuracy.right": 8, "0.attempts": 8})
	checkEqual(t, 11, len(chat.Requests()))
}

func TestWhatWasLostStillCountsAsSpent(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	secondTurns := 0
	c, _ := agentConfig(t, func(r sqltest.Request) sqltest.Reply {
		if r.Turn() == 0 {
			return sqltest.List("db_01")
		}
		if secondTurns++; secondTurns == 2 {
			interrupt()
		}
		if secondTurns <= 2 {
			return sqltest.Reply{Status: http.StatusServiceUnavailable}
		}
		return sqltest.Answer("db_01", "")
	})
	if err := Run(ctx, c); !errors.Is(err, ErrStopped) {
		t.Fatal(err)
	}
	runAndWant(t, c, map[string]any{"0.accuracy.right": 8, "0.attempts": 8})

	// Two warm-ups, an outage, an interruption and eight episodes of two turns.
	r, err := Config{Targets: c.Targets}.newRunner(t.Context())
	file, _ := record.Read(c.Out)
	for _, a := range append(file.Runs[0].Attempts, file.Runs[0].Replaced...) {
		_ = r.spend(a)
	}
	if checkEqual(t, 0.002*(2+1+1+16), r.budget.spent); err != nil {
		t.Error(err)
	}
}

func TestACostThatIsUnknownCannotBeCapped(t *testing.T) {
	c, chat := agentConfig(t, func(sqltest.Request) sqltest.Reply {
		return sqltest.Reply{Usage: map[string]any{"prompt_tokens": 1000, "completion_tokens": 50}}
	})
	listed := c.Targets[0].Price
	c.MaxCost, c.Targets[0].Price = 0.01, cost.Price{}
	wantError(t, Run(t.Context(), c), "--max-cost cannot be kept")
	c.Targets[0].Price = listed
	wantError(t, Run(t.Context(), c), "it has cost $0.012")
	checkEqual(t, 1+3, len(chat.Requests()))
}

// newRouter favours db_01 and then db_03. But it has db_01 second for "spoils" and last for "corrects", and refuses "is denied".
func newRouter(t *testing.T) (*target.Target, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ State string }
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			return
		}
		choice, p := "db_01", []any{0.6, 0.1, 0.3}
		switch requests.Add(1); request.State {
		case "spoils":
			choice, p = "db_02", []any{0.3, 0.6, 0.1}
		case "corrects":
			choice, p = "db_02", []any{0.1, 0.6, 0.3}
		case "is denied":
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
		fmt.Fprintf(w, `{"usage": {"input_tokens": 100}, "answers": {"database": {"choice": %q, "probabilities": {"db_01": %v, "db_02": %v, "db_03": %v}}}}`, choice, p[0], p[1], p[2])
	}))
	t.Cleanup(server.Close)
	return &target.Target{Name: "small", Source: server.URL, Price: cost.Price{Input: 1}}, &requests
}

// thorough lists each database that it is offered in a turn of its own, and then picks the first.
func thorough(r sqltest.Request) sqltest.Reply {
	offered := strings.Split(r.Messages[0].Content, "\n- ")[1:]
	if r.Turn() < len(offered) {
		return sqltest.List(offered[r.Turn()][:5])
	}
	return sqltest.Answer(offered[0][:5], goldSQL)
}

func TestARouterIsMeasuredAgainstTheAgentAlone(t *testing.T) {
	for shortlist, right := range map[int]int{1: 5, 2: 6} {
		c, _ := agentConfig(t, thorough)
		router, requests := newRouter(t)
		c.Router, c.Shortlist = router, shortlist
		// Seven questions reach the agent, and the router takes $0.0001 for each.
		turns := 7 * float64(shortlist+1) / 8
		runAndWant(t, c, map[string]any{
			"0.target": "m", "0.accuracy.right": 8, "0.mean_turns": 4, "0.cost.dollars_per_1000.0.attempts": 8, "0.router": nil,
			"1.target": "m + router", "1.accuracy.right": right, "1.accuracy.of": 8, "1.service_errors": 1, "1.mean_turns": turns,
			"1.router.accuracy.right": 5, "1.router.shortlist_accuracy.right": right, "1.router.effect.worse": 8 - right,
			"1.router.dollars_per_1000": 0.7 / 8, "1.billed_dollars_per_1000": 2 * turns, "1.cost.dollars_per_1000.0.attempts": 2*turns + 0.7/8,
		})
		checkEqual(t, int32(1+8), requests.Load())
		wantText(t, rendered(t, c.Out, "table", report.Options{}), "Behind small, m is at", "turns against 4.00", "the router: HTTP 422")
		repriced := report.Options{Prices: map[string]cost.Price{"small": {Input: 2}, "m": {Input: 1}}}
		wantFigures(t, rendered(t, c.Out, "json", repriced), map[string]any{"1.router.dollars_per_1000": 1.4 / 8, "1.list_dollars_per_1000": turns})

		c.Router.Price.Input = 3
		runAndWant(t, c, map[string]any{"1.router.dollars_per_1000": 2.1 / 8})
		c.Shortlist++
		wantError(t, Run(t.Context(), c), "another shortlist")
	}
}

func TestMistakesAboutAgentsCostNothing(t *testing.T) {
	router, _ := newRouter(t)
	chatRouter := &target.Target{Source: sqltest.NewChat(t, func(sqltest.Request) sqltest.Reply { return sqltest.Reply{Text: "db_01"} }).URL, Model: "r"}
	base, chat := agentConfig(t, scripted)
	for want, change := range map[string]func(*Config){
		"--databases is for an agent": func(c *Config) { c.Workloads = nil },
		"are for an agent":            func(c *Config) { c.Workloads, c.Databases, c.Router = nil, "", router },
		"runs alone":                  func(c *Config) { c.Workloads = []string{"routing", workload.BIRDAgent} },
		"keep one":                    func(c *Config) { c.Data = "x" },
		"drop --labels":               func(c *Config) { c.Labels = "names" },
		"drop --questions":            func(c *Config) { c.TextColumn = "x" },
		"cannot be an agent":          func(c *Config) { c.Targets = []target.Target{*router} },
		"add --router":                func(c *Config) { c.Shortlist = 2 },
		"use 1 to 3":                  func(c *Config) { c.Router, c.Shortlist = router, 4 },
		"no probabilities":            func(c *Config) { c.Router, c.Shortlist = chatRouter, 2 },
		"dollars above 0":             func(c *Config) { c.MaxCost = -1 },
	} {
		c := base
		change(&c)
		wantError(t, Run(t.Context(), c), want)
	}
	wantError(t, Drift(t.Context(), base), "for gavel bench alone")
	checkEqual(t, 0, len(chat.Requests()))
}
