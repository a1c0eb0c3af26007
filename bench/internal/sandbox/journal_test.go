package sandbox_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gavel/bench/internal/sandbox"
	"gavel/bench/internal/sqltest"
	"gavel/internal/testutil"
)

// A small cache makes the writer spill its uncommitted pages into the file. The committed sum is 0.
func TestUncommittedRowsAreNeverRead(t *testing.T) {
	limits := sandbox.DefaultLimits
	limits.Time = 5 * time.Second
	pool := sandbox.NewPool(limits)
	defer pool.Close()
	sum := func(path string) (string, error) {
		result, err := pool.Run(t.Context(), sandbox.Query{Path: path, SQL: "SELECT sum(n) FROM t", KeepRows: 1, KeepBytes: 99})
		return fmt.Sprint(result.Rows, result.Failure), err
	}
	for _, mode := range []string{"DELETE", "TRUNCATE", "PERSIST", "MEMORY", "WAL"} {
		path := filepath.Join(t.TempDir(), "shop.sqlite")
		sqltest.Create(t, path, "CREATE TABLE t (n, pad); "+endless+"INSERT INTO t SELECT 0, zeroblob(1000) FROM n LIMIT 500")
		writer := testutil.Must(sql.Open("sqlite", path))
		defer writer.Close()
		writer.SetMaxOpenConns(1)
		testutil.Must(writer.Exec("PRAGMA journal_mode = " + mode + "; PRAGMA cache_size = 1; BEGIN; UPDATE t SET n = 1"))

		got, err := sum(path)
		if mode == "WAL" && (err != nil || got != "[[0]]") {
			t.Errorf("WAL: got %s, %v", got, err)
		}
		// A refusal is no fault of the query, so it must not be scored as one.
		if mode != "WAL" && !strings.Contains(fmt.Sprint(err), "shop.sqlite is in the middle of a write") {
			t.Errorf("%s: got %s, %v", mode, got, err)
		}
		if mode == "DELETE" {
			// A copy has no lock, as after a crash of its writer.
			crashed := filepath.Join(t.TempDir(), "crashed.sqlite")
			for _, suffix := range []string{"", "-journal"} {
				testutil.Check(os.WriteFile(crashed+suffix, testutil.Must(os.ReadFile(path+suffix)), 0o600))
			}
			if got, err := sum(crashed); !strings.Contains(fmt.Sprint(err), "in the middle of a write") {
				t.Errorf("after a crash: got %s, %v", got, err)
			}
		}
		testutil.Must(writer.Exec("ROLLBACK"))
		if got, err := sum(path); err != nil || got != "[[0]]" {
			t.Errorf("%s, after the rollback: got %s, %v", mode, got, err)
		}
	}
}
