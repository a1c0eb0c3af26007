package agent

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"gavel/bench/internal/record"
	"gavel/bench/internal/sqltest"
	"gavel/target/endpoint"
)

func TestMain(m *testing.M) { sqltest.Main(m) }

const oneQuestion = `[{"question_id": 7, "db_id": "bakery", "question": "What was sold?", "evidence": "see item", "SQL": "SELECT item FROM sale"}]`

func open(t *testing.T, limits Limits, dir string) (*Agent, *Folder) {
	t.Helper()
	a, err := New(limits)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.Close)
	folder, err := a.Open(t.Context(), dir, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	return a, folder
}

// play gives the turns in order, and the last again and again. It returns the last request too.
func play(t *testing.T, a *Agent, f *Folder, turns ...sqltest.Reply) (endpoint.Exchange, *record.Episode, sqltest.Request) {
	t.Helper()
	chat := sqltest.NewChat(t, func(r sqltest.Request) sqltest.Reply { return turns[min(r.Turn(), len(turns)-1)] })
	address, _ := endpoint.Resolve(chat.URL)
	x, episode, err := a.Play(t.Context(), &endpoint.Endpoint{URL: address, Transport: http.DefaultTransport}, f.Questions[0], f.Databases)
	if err != nil {
		t.Fatal(err)
	}
	return x, episode, chat.Requests()[len(chat.Requests())-1]
}

func results(r sqltest.Request) (texts []string) {
	for _, m := range r.Messages {
		if m.Role == "tool" {
			texts = append(texts, m.Content)
		}
	}
	return texts
}

func TestAnEpisode(t *testing.T) {
	a, folder := open(t, Limits{}, sqltest.Town(t, oneQuestion))
	x, episode, last := play(t, a, folder,
		sqltest.List("db_02"),
		sqltest.Reply{Text: `<think>{"selected_database": "db_03"}</think> describe_table("DB_01", "SALE")`},
		sqltest.Run("db_01", "SELECT * FROM sale WHERE price > 2", "SELECT cost FROM sale"),
		sqltest.Answer("db_01", "SELECT 1"))

	want := &record.Episode{Turns: 4, SQL: "SELECT 1", CachedTokens: 1600, Calls: []record.Call{
		{Turn: 1, Tool: "list_tables", Database: "db_02"}, {Turn: 2, Tool: "describe_table", Database: "db_01", AsText: true},
		{Turn: 3, Tool: "run_sql", Database: "db_01"}, {Turn: 3, Tool: "run_sql", Database: "db_01", Failed: true},
	}}
	if diff := cmp.Diff(want, episode); diff != "" {
		t.Error(diff)
	}
	if x.Outcome != endpoint.Valid || x.Answers[0] != "db_01" || *x.InputTokens != 4000 || *x.OutputTokens != 200 || *x.Charge != 0.008 {
		t.Errorf("got %+v", x.Reply)
	}
	var said []string
	for _, m := range last.Messages[1:] {
		if m.Role != "assistant" {
			said = append(said, m.Role+" "+m.ToolCallID+" "+m.Content)
		} else if m.Signature != "signed" {
			t.Errorf("%+v lost a field", m)
		}
	}
	if diff := cmp.Diff([]string{
		"user  What was sold?\n\nHint: see item", "tool id0 Tables: 1\nboat", "user  Result of describe_table:\nCREATE TABLE sale (item TEXT, price REAL)",
		"tool id0 Rows: 1\nitem | price\n'pie' | 4.0", "tool id1 Error: no such column: cost",
	}, said); diff != "" {
		t.Error(diff)
	}
	if got := fmt.Sprint(last.Tools); got != "[{{list_tables}} {{describe_table}} {{run_sql}}]" || last.MaxTokens == 0 {
		t.Errorf("got the tools %s and max_tokens %d", got, last.MaxTokens)
	}
}

func TestOnlyAnExplicitAliasIsAChoice(t *testing.T) {
	a, folder := open(t, Limits{}, sqltest.Town(t, oneQuestion))
	cut := sqltest.Answer("db_01", "")
	cut.Finish = "length"
	for _, final := range []sqltest.Reply{
		{Text: "It is db_01."}, {Text: `{"sql": "SELECT item FROM db_01.sale"}`}, {Text: `{"database": "db_01"}`}, {},
		{Text: `{"selected_database": ["db_01"]}`}, sqltest.Answer("bakery", ""), sqltest.Answer("db_01, db_02", ""), cut,
	} {
		if x, episode, _ := play(t, a, folder, sqltest.List("db_01"), final); x.Outcome != endpoint.BadFormat || x.Answers != nil || episode.Turns != 2 {
			t.Errorf("%+v gave %+v", final, x.Reply)
		}
	}
}

func TestNoRealNameReachesTheModelAndNoFileChanges(t *testing.T) {
	dir, outside := sqltest.Town(t, oneQuestion), t.TempDir()
	a, folder := open(t, Limits{}, dir)
	before, harmful := sqltest.Files(t, dir), sqltest.Harmful(outside)
	mistakes := sqltest.Reply{Calls: [][2]string{
		{"list_tables", `{"database": "bakery"}`}, {"list_tables", `{"database": "../harbour/harbour"}`}, {"list_tables", `{"database": 1}`},
		{"describe_table", `{"database": "db_01", "table": "x' OR ''='"}`}, {"describe_table", `{"database": "db_01"}`},
		{"run_sql", `{"database": "db_01", "sql": `}, {"orchard", `{}`},
	}}
	_, episode, last := play(t, a, folder, sqltest.Run("db_01", harmful...), mistakes, sqltest.Answer("db_01", ""))
	if got := len(results(last)); got != len(harmful)+len(mistakes.Calls) || slices.ContainsFunc(episode.Calls, func(c record.Call) bool { return !c.Failed }) {
		t.Errorf("got %d results, and the calls %+v", got, episode.Calls)
	}
	for _, m := range last.Messages {
		for _, name := range []string{"bakery", "harbour", "orchard", dir} {
			if strings.Contains(m.Content, name) {
				t.Errorf("the model read %q", m.Content)
			}
		}
	}
	for _, sql := range harmful {
		if verdict, err := a.Score(t.Context(), folder.Questions[0], sql); verdict != record.SQLFailed || err != nil {
			t.Errorf("%s is %s: %v", sql, verdict, err)
		}
	}
	if diff := cmp.Diff(before, sqltest.Files(t, dir)); diff != "" || len(sqltest.Files(t, outside)) > 0 {
		t.Error("the files changed:", diff)
	}
}

func TestACutResultSaysSo(t *testing.T) {
	dir, script := sqltest.Town(t, oneQuestion), ""
	for i := range 66 {
		script += fmt.Sprintf("CREATE TABLE a_table_with_a_name_long_enough_to_pass_four_thousand_characters_%02d (x);", i)
	}
	sqltest.Create(t, filepath.Join(dir, "wide.db"), script)
	turns := []sqltest.Reply{sqltest.List("db_04"), sqltest.Run("db_01",
		"WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n LIMIT 101) SELECT x FROM n",
		"SELECT replace(printf('%.20000c', 'a'), 'a', 'é')", "SELECT 1 AS "+strings.Repeat("x", 500)+", 2, 3", "SELECT "+strings.Repeat("y", 20000),
	), sqltest.Answer("db_01", "")}
	for limit, want := range map[int][]string{
		0:    {"", "after 100 of 101 rows", "in the middle", "", "in the middle"},
		4000: {"after 57 of 66 tables", "after 100 of 101 rows", "in the middle", "", "in the middle"},
	} {
		a, folder := open(t, Limits{ResultChars: limit}, dir)
		_, episode, last := play(t, a, folder, turns...)
		for i, text := range results(last) {
			_, notice, cut := strings.Cut(text, "[Truncated: this result was cut ")
			if cut != (want[i] != "") || cut != episode.Calls[i].Cut || !strings.HasPrefix(notice, want[i]) || utf8.RuneCountInString(text) > a.limits.ResultChars {
				t.Errorf("at %d, result %d has %d characters and the notice %q, want %q", limit, i, utf8.RuneCountInString(text), notice, want[i])
			}
		}
		if got, want := strings.Count(results(last)[0], "a_table"), map[int]int{0: 66, 4000: 57}[limit]; got != want {
			t.Errorf("at %d, %d tables are listed, want %d", limit, got, want)
		}
	}
}

func TestLimitsEndAnEpisode(t *testing.T) {
	dir := sqltest.Town(t, oneQuestion)
	for limit, limits := range map[string]Limits{"turns": {Turns: 3}, "tokens": {Tokens: 2100}} {
		a, folder := open(t, limits, dir)
		x, episode, last := play(t, a, folder, sqltest.List("db_01"))
		if x.Outcome != endpoint.BadFormat || episode.Limit != limit || episode.Turns != 3 || len(episode.Calls) != 2 ||
			last.ToolChoice != "none" || !strings.HasSuffix(last.Last(), lastTurn) {
			t.Errorf("%s: got %+v, %+v after %q", limit, x.Reply, episode, last.Last())
		}
		if x, _, _ := play(t, a, folder, sqltest.List("db_01"), sqltest.List("db_02"), sqltest.Answer("db_02", "")); x.Outcome != endpoint.Valid {
			t.Errorf("%s: an answer in the last turn gave %+v", limit, x.Reply)
		}
	}
	a, folder := open(t, Limits{Tokens: 2100}, dir)
	uncounted := sqltest.List("db_01")
	uncounted.Usage = map[string]any{}
	if _, episode, _ := play(t, a, folder, uncounted); episode.Limit != "tokens" {
		t.Errorf("with no usage: got %+v", episode)
	}
	_, episode, _ := play(t, a, folder, sqltest.List(slices.Repeat([]string{"db_01"}, callsInATurn+1)...), sqltest.Reply{})
	if episode.Calls[callsInATurn-1].Failed || !episode.Calls[callsInATurn].Failed {
		t.Errorf("got %+v", episode.Calls)
	}
}

func TestAFailedEpisodeKeepsWhatItCost(t *testing.T) {
	a, folder := open(t, Limits{}, sqltest.Town(t, oneQuestion))
	if x, _, _ := play(t, a, folder, sqltest.List("db_01"), sqltest.Reply{Status: 503}); x.Outcome != endpoint.ServiceError || *x.Charge != 0.002 || *x.InputTokens != 1000 {
		t.Errorf("got %+v", x.Reply)
	}
	silent := sqltest.List("db_01")
	silent.Usage = map[string]any{"prompt_tokens": 5}
	if x, _, _ := play(t, a, folder, silent, sqltest.Answer("db_01", "")); x.Charge != nil || x.OutputTokens != nil || *x.InputTokens != 1005 {
		t.Errorf("a sum with a part missing must be unknown: %+v", x.Reply)
	}
}

func TestVerdicts(t *testing.T) {
	a, folder := open(t, Limits{}, sqltest.Town(t, oneQuestion))
	for _, c := range []struct {
		gold, sql string
		want      record.Verdict
	}{
		{"SELECT item FROM sale", "SELECT DISTINCT item FROM sale ORDER BY 1 DESC;", record.SQLRight},
		{"SELECT item FROM sale", "SELECT 'bun'", record.SQLWrong},
		{"SELECT item FROM sale", "SELECT name FROM boat", record.SQLFailed},
		{"SELECT item FROM sale", " ", record.SQLMissing},
		{"SELECT nothing", "SELECT nothing", record.GoldFailed},
		{"", "SELECT 1", ""},
	} {
		q := folder.Questions[0]
		q.SQL = c.gold
		if got, err := a.Score(t.Context(), q, c.sql); got != c.want || err != nil {
			t.Errorf("%q against %q is %q, want %q: %v", c.sql, c.gold, got, c.want, err)
		}
	}
}

func TestShortlist(t *testing.T) {
	all := []Database{{Alias: "a"}, {Alias: "b"}, {Alias: "c"}, {Alias: "d"}}
	routed := endpoint.Reply{Answers: []string{"d"}, Probabilities: []float64{0.05, 0.4, 0.15, 0.4}}
	for n, want := range map[int]string{1: "d", 2: "bd", 3: "bcd"} {
		if got, err := Shortlist(all, routed, n); strings.Join(Aliases(got), "") != want || err != nil {
			t.Errorf("%d: got %v, want %s: %v", n, got, want, err)
		}
	}
	if _, err := Shortlist(all, endpoint.Reply{Answers: []string{"d"}}, 2); err == nil {
		t.Error("a list was made with no probabilities")
	}
}
