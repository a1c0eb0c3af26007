package bench

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/bench/internal/sqltest"
	"gavel/bench/workload"
	"gavel/target"
)

var birdCopy = flag.String("bird", "../../shared/data/bird", "a `folder` with BIRD's questions.jsonl, dev_sql.jsonl and superhero.sqlite.gz")

func TestTheGoldQueriesOfSuperheroAreAllRight(t *testing.T) {
	packed, err := os.Open(filepath.Join(*birdCopy, "superhero.sqlite.gz"))
	if err != nil {
		t.Skip("needs -bird:", err)
	}
	defer packed.Close()
	inflated, err := gzip.NewReader(packed)
	if err != nil {
		t.Fatal(err)
	}
	database, err := io.ReadAll(inflated)
	if err != nil {
		t.Fatal(err)
	}
	var questions []string
	gold, queries := map[string]string{}, strings.Split(read(t, filepath.Join(*birdCopy, "dev_sql.jsonl")), "\n")
	for i, line := range strings.Split(strings.TrimSpace(read(t, filepath.Join(*birdCopy, "questions.jsonl"))), "\n") {
		var row struct {
			ID       int    `json:"id"`
			Database string `json:"db_id"`
			Question string `json:"question"`
			SQL      string `json:"sql"`
		}
		if json.Unmarshal([]byte(line), &row) != nil || json.Unmarshal([]byte(queries[i]), &row) != nil {
			t.Fatal("cannot read", line)
		}
		if text, _ := json.Marshal(row); row.Database == "superhero" {
			questions, gold[row.Question] = append(questions, string(text)), row.SQL
		}
	}
	dir := t.TempDir()
	sqltest.Write(t, dir, "superhero.sqlite", string(database), "questions.jsonl", strings.Join(questions, "\n"))
	answering := func(name string, sql func(gold string) string) target.Target {
		chat := sqltest.NewChat(t, func(r sqltest.Request) sqltest.Reply { return sqltest.Answer("db_01", sql(gold[r.Last()])) })
		return target.Target{Source: chat.URL, Model: name}
	}
	runAndWant(t, Config{
		Workloads: []string{workload.BIRDAgent}, Databases: dir, Out: filepath.Join(t.TempDir(), "out.jsonl"),
		Targets: []target.Target{
			answering("gold", func(gold string) string { return gold }),
			answering("one more column", func(gold string) string { return "SELECT *, 1 FROM (" + strings.TrimRight(gold, "; ") + ")" }),
		},
	}, map[string]any{"0.sql_accuracy.right": 129, "0.sql_accuracy.of": 129, "1.sql_verdicts.wrong": 129})
}
