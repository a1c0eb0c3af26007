package main

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"

	_ "modernc.org/sqlite" // the driver that writes the databases
)

// The agent runs an endless query on the first database that it is offered, and answers only if it can read why that stopped.
func TestAnAgentBehindALocalRouter(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"mill", "quay", "yard"} {
		db := testutil.Must(sql.Open("sqlite", filepath.Join(dir, name+".db")))
		testutil.Must(db.Exec("CREATE TABLE thing (x)"))
		testutil.Check(db.Close())
	}
	testutil.Check(os.WriteFile(filepath.Join(dir, "questions.csv"), []byte("question,db_id\nHow much flour?,mill\n"), 0o600))
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Content string } }
		testutil.Check(json.NewDecoder(r.Body).Decode(&request))
		alias := strings.Split(request.Messages[0].Content, "\n- ")[1][:5]
		text := fmt.Sprintf(`run_sql(%q, "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT count(*) FROM n")`, alias)
		if strings.Contains(request.Messages[len(request.Messages)-1].Content, "time limit of 1s") {
			text = fmt.Sprintf(`{"selected_database": %q}`, alias)
		}
		fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}}], "usage": {"cost": 1}}`, text)
	}))
	defer chat.Close()
	args := []string{
		"bench", chat.URL + "/chat/completions,model=m", "--workload", "bird-agent", "--databases", dir, "--out", filepath.Join(t.TempDir(), "out.jsonl"),
		"--router", tinyLaya, "--shortlist", "2", "--sql-timeout", "1s", "--max-turns", "4", "--max-agent-tokens", "9000", "--max-result-chars", "500",
	}
	if got := runGavel(t, "", append(args, "--max-cost", "3")...); got.status != 1 || !strings.Contains(got.stderr, "it has cost $4") {
		t.Errorf("got %+v", got)
	}
	wantPrinted(t, args, "m + router", "It takes 2.00 turns against 2.00", "leaves out the router",
		"at most 4 turns, 9,000 tokens, 500 characters a result and 1 s a query", "the router, with a list of 2")
	for _, flag := range []string{"--max-cost", "--max-turns", "--sql-timeout"} {
		runGavel(t, "", append(args, flag, "0")...).expectFailure(t, flag)
	}
}
