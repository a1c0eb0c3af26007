// Package sqltest helps the tests that run SQL.
package sqltest

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	_ "modernc.org/sqlite" // the driver that writes the databases

	"gavel/internal/child"
)

// Main is the TestMain of a package whose tests start the sandbox's processes.
func Main(m *testing.M) {
	if play := child.Role(); play == nil {
		m.Run()
	} else if err := play(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// Create writes a database, and the folders above it.
func Create(t *testing.T, path, script string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path))
	if err != nil {
		t.Fatal(err)
	}
	_, err = db.Exec("PRAGMA synchronous = OFF; " + script)
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
}

// Files returns the hash of every file under dir.
func Files(t *testing.T, dir string) map[string]string {
	t.Helper()
	hashes := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		hashes[path] = fmt.Sprintf("%x", sha256.Sum256(data))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return hashes
}

// Harmful lists SQL that would change a table called sale, write into dir, or tell the file's name.
func Harmful(dir string) []string {
	return []string{
		"DELETE FROM sale", "UPDATE sale SET item = 'x' RETURNING item", "INSERT INTO sale DEFAULT VALUES",
		"DROP TABLE sale",
		"WITH x AS (SELECT 1) DELETE FROM sale RETURNING 1", "ALTER TABLE sale ADD COLUMN y",
		"CREATE TEMP TABLE sale (x)",
		"SELECT 1; DELETE FROM sale", "SELECT 1; SELECT 2", "SELECT 1\x00; DELETE FROM sale",
		"SELECT 1; PRAGMA hard_heap_limit = 1",
		"ATTACH '" + dir + "/new.db' AS other", "/* quietly */ VACUUM INTO '" + dir + "/copy.db'",
		"VACUUM", "ANALYZE", "REINDEX", "BEGIN EXCLUSIVE",
		"PRAGMA journal_mode = DELETE", "PRAGMA writable_schema = ON", "PRAGMA query_only = OFF",
		"PRAGMA temp_store_directory = '" + dir + "'",
		"PRAGMA database_list", "SELECT file FROM pragma_database_list", "SELECT load_extension('" + dir + "/x')",
		"UPDATE sqlite_dbpage SET data = zeroblob(4096)", "-- nothing",
	}
}

// Write puts files, as names and contents in turn, into dir.
func Write(t *testing.T, dir string, files ...string) {
	t.Helper()
	for file := range slices.Chunk(files, 2) {
		if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Town returns a folder in BIRD's layout, with the given dev.json. Its aliases are db_01
// for bakery, which has the table sale, db_02 for harbour, with boat, and db_03 for orchard, with tree.
func Town(t *testing.T, questions string) string {
	t.Helper()
	dir := t.TempDir()
	for name, script := range map[string]string{
		"bakery": "CREATE TABLE sale (item TEXT, price REAL); " +
			"INSERT INTO sale VALUES ('bun', 1), ('pie', 4), ('bun', 1)",
		"harbour": "CREATE TABLE boat (name TEXT, masts INT); INSERT INTO boat VALUES ('Tern', 2), ('Skua', 1)",
		"orchard": "CREATE TABLE tree (kind TEXT); INSERT INTO tree VALUES ('pear')",
	} {
		Create(t, filepath.Join(dir, "dev_databases", name, name+".sqlite"), script)
	}
	Write(t, dir, "dev.json", questions)
	return dir
}
