package sandbox_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gavel/bench/internal/sandbox"
	"gavel/bench/internal/sqltest"
)

func TestMain(m *testing.M) { sqltest.Main(m) }

const endless = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) "

// newShop's folder has characters that mean something in a URI.
func newShop(t *testing.T, limits sandbox.Limits) (dir string, run func(sql string) sandbox.Result) {
	dir = filepath.Join(t.TempDir(), "a b?mode=rw#%41")
	if runtime.GOOS == "windows" {
		dir = strings.ReplaceAll(dir, "?", "")
	}
	path := filepath.Join(dir, "secret_name.sqlite")
	sqltest.Create(t, path, `PRAGMA journal_mode = WAL;
		CREATE TABLE sale (item TEXT, price REAL, day DATE);
		INSERT INTO sale VALUES ('lamp', 3, '2024-05-01'), ('it''s', 2.5, '2024-05-01 00:00:00'), ('lamp', NULL, NULL);
		CREATE VIRTUAL TABLE note USING fts5(body); INSERT INTO note VALUES ('a red lamp');
		CREATE VIRTUAL TABLE place USING rtree(id, low, high); INSERT INTO place VALUES (7, 1, 2);`)
	pool := sandbox.NewPool(limits)
	t.Cleanup(pool.Close)
	return dir, func(sql string) sandbox.Result {
		t.Helper()
		result, err := pool.Run(t.Context(), sandbox.Query{Path: path, SQL: sql, KeepRows: 2, KeepBytes: 100, Digest: true})
		if err != nil {
			t.Fatal(sql, err)
		}
		return result
	}
}

func TestQueriesGiveTheirValuesAsStored(t *testing.T) {
	_, run := newShop(t, sandbox.DefaultLimits)
	for sql, want := range map[string][][]string{
		"SELECT * FROM sale; -- all;\n ;":                    {{"'lamp'", "3.0", "'2024-05-01'"}, {"'it''s'", "2.5", "'2024-05-01 00:00:00'"}},
		"SELECT NULL, x'00ff', '', 'a;b', -1":                {{"NULL", "x'00ff'", "''", "'a;b'", "-1"}},
		"SELECT value FROM json_each('[4]')":                 {{"4"}},
		"SELECT body FROM note WHERE note MATCH 'red'":       {{"'a red lamp'"}},
		"SELECT id FROM place WHERE low < 5":                 {{"7"}},
		endless + "SELECT x FROM n LIMIT 3":                  {{"1"}, {"2"}},
		"SELECT printf('%.9999c', 'a'), 'dropped' FROM sale": {{"'" + strings.Repeat("a", 100) + "'"}},
	} {
		if got := run(sql); got.Failure != "" || !cmp.Equal(got.Rows, want) {
			t.Errorf("%s gave %+v", sql, got)
		}
	}
	if got := run("SELECT item AS name FROM sale"); got.Count != 3 || got.Columns[0] != "name" {
		t.Errorf("got %+v", got)
	}
}

func TestHarmfulSQLIsRefusedAndChangesNoFile(t *testing.T) {
	dir, run := newShop(t, sandbox.DefaultLimits)
	before, outside := sqltest.Files(t, dir), t.TempDir()
	for _, sql := range sqltest.Harmful(outside) {
		got := run(sql)
		if got.Failure == "" || got.Count > 0 || strings.Contains(got.Failure, "secret_name") {
			t.Errorf("%s gave %+v", sql, got)
		}
	}
	if got := run("SELECT count(*) FROM sale"); got.Rows[0][0] != "3" {
		t.Errorf("afterwards: %+v", got)
	}
	if diff := cmp.Diff(before, sqltest.Files(t, dir)); diff != "" || len(sqltest.Files(t, outside)) > 0 {
		t.Error("the files changed:", diff, sqltest.Files(t, outside))
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if got := run("SELECT 1"); got.Failure == "" || strings.Contains(got.Failure, "secret_name") {
		t.Errorf("without the file: %+v", got)
	}
}

func TestRowsAndMemoryAreBounded(t *testing.T) {
	_, run := newShop(t, sandbox.Limits{Time: time.Minute, Rows: 1000, Memory: 24 << 20})
	for sql, want := range map[string]string{
		endless + "SELECT x FROM n":                                         "limit of 1,000 rows",
		endless + "SELECT randomblob(100000) FROM n ORDER BY 1":             "memory limit of 24 MiB",
		endless + "SELECT count(DISTINCT x || hex(zeroblob(50000))) FROM n": "memory limit of 24 MiB",
		"SELECT zeroblob(900000000) || 'a'":                                 "over the limit of 16 MiB",
		endless + "SELECT x FROM n LIMIT 1000":                              "",
	} {
		if got := run(sql); !strings.Contains(got.Failure, want) || (got.Failure == "") != (want == "") {
			t.Errorf("%s failed with %q, want %q", sql, got.Failure, want)
		}
	}
}

func TestTimeIsBoundedEvenInsideOneFunction(t *testing.T) {
	limits := sandbox.DefaultLimits
	limits.Time = 500 * time.Millisecond
	_, run := newShop(t, limits)
	for _, sql := range []string{
		endless + "SELECT count(*) FROM n",
		"SELECT instr(printf('%.16000000c', 'a'), printf('%.8000000c', 'a') || 'b')",
	} {
		if got := run(sql); !strings.Contains(got.Failure, "time limit of 500ms") {
			t.Errorf("%s gave %+v", sql, got)
		}
	}
}

func TestACancelledQueryIsNoFailureOfItsOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.sqlite")
	sqltest.Create(t, path, "CREATE TABLE t (x)")
	pool := sandbox.NewPool(sandbox.DefaultLimits)
	defer pool.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := pool.Run(ctx, sandbox.Query{Path: path, SQL: endless + "SELECT count(*) FROM n"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	if got, err := pool.Run(t.Context(), sandbox.Query{Path: path, SQL: "SELECT 1"}); err != nil || got.Count != 1 {
		t.Errorf("afterwards: %+v, %v", got, err)
	}
}

// The verdicts are those of Python's set(rows) == set(rows).
func TestDigestsAreEqualForEqualSetsOfRows(t *testing.T) {
	_, run := newShop(t, sandbox.DefaultLimits)
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{"VALUES (1), (2), (3)", "VALUES (3), (1), (2), (1)", true},
		{"VALUES (1), (2), (3)", "VALUES (1), (2), (4)", false},
		{"SELECT 1, 2", "SELECT 2, 1", false},
		{"SELECT 1 AS a, 0", "SELECT 1.0 AS b, -0.0", true},
		{"SELECT 1", "SELECT '1'", false},
		{"SELECT 'a'", "SELECT x'61'", false},
		{"SELECT NULL", "SELECT ''", false},
		{"SELECT 'a', 'bc'", "SELECT 'ab', 'c'", false},
		{"SELECT 0.3", "SELECT 0.1 + 0.2", false},
		{"SELECT 9007199254740993", "SELECT 9007199254740992.0", false},
		{"SELECT 1 WHERE 0", "SELECT 1, 2 WHERE 0", true},
		{"SELECT day FROM sale", "SELECT day || '' FROM sale", true},
		{"SELECT day FROM sale WHERE rowid = 1", "SELECT day FROM sale WHERE rowid = 2", false},
	} {
		a, b := run(c.a), run(c.b)
		if a.Failure+b.Failure != "" || (a.Digest == b.Digest) != c.equal {
			t.Errorf("%s against %s: got %+v and %+v", c.a, c.b, a, b)
		}
	}
}
