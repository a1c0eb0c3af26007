package agent

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gavel/bench/internal/sandbox"
	"gavel/internal/plain"
)

const (
	descriptionsFile = "databases.json"
	// tablesDescribed keeps a description short enough for a router's options.
	tablesDescribed = 12
)

// Database is one SQLite file. A model sees only its alias and its description.
type Database struct {
	Name        string `json:"db_id"`
	Description string `json:"description"`
	Alias, Path string `json:"-"`
	Bytes       int64  `json:"-"`
}

// Aliases lists those of the databases.
func Aliases(databases []Database) (aliases []string) {
	for _, db := range databases {
		aliases = append(aliases, db.Alias)
	}
	return aliases
}

// Folder is some databases, and questions about them.
type Folder struct {
	Databases []Database
	Questions []Question
	// Note tells the user how it was read.
	Note string
	// Known says that the descriptions are those that Open was given.
	Known bool
}

// Open reads a folder, whose question file may have another encoding than UTF-8. If it has
// no descriptions, known has them for BIRD's databases, or else their tables describe them.
func (a *Agent) Open(ctx context.Context, dir, encoding string, known []Database) (*Folder, error) {
	f := &Folder{}
	if err := a.read(ctx, f, dir, encoding, known); err != nil {
		return nil, fmt.Errorf("the databases in %s: %w", dir, err)
	}
	return f, nil
}

func (a *Agent) read(ctx context.Context, f *Folder, dir, encoding string, known []Database) (err error) {
	f.Databases, err = findDatabases(dir)
	if err != nil {
		return err
	}
	source, err := f.describe(dir, known)
	if err != nil {
		return err
	}
	for i := range f.Databases {
		db := &f.Databases[i]
		db.Alias = fmt.Sprintf("db_%02d", i+1)
		tables, err := a.pool.Run(ctx, sandbox.Query{
			Path: db.Path, SQL: listTables, KeepRows: sandbox.DefaultLimits.Rows, KeepBytes: 1 << 20,
		})
		if err != nil {
			return err
		}
		if tables.Failure != "" {
			return fmt.Errorf("%s: %s", db.Path, tables.Failure)
		}
		if db.Description == "" {
			db.Description = byTables(db.Name, firstColumn(tables), tables.Count)
		}
	}
	file, err := f.readQuestions(ctx, dir, encoding)
	f.Note = fmt.Sprintf("%s has %s questions on %s databases, which are described by %s",
		file, plain.Count(len(f.Questions)), plain.Count(len(f.Databases)), source)
	return err
}

// findDatabases looks as deep as BIRD's dev_databases/NAME/NAME.sqlite.
func findDatabases(dir string) (found []Database, err error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, err
	}
	for _, pattern := range []string{"*", "*/*", "*/*/*"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			extension := path.Ext(name)
			hidden := strings.Contains("/"+name, "/.") || strings.Contains("/"+name, "/__MACOSX/")
			if hidden || !slices.Contains([]string{".sqlite", ".sqlite3", ".db"}, strings.ToLower(extension)) {
				continue
			}
			db := Database{Name: strings.TrimSuffix(path.Base(name), extension), Path: filepath.Join(dir, name)}
			info, err := os.Stat(db.Path)
			if err != nil {
				return nil, err
			}
			if !info.Mode().IsRegular() {
				continue
			}
			if other := slices.IndexFunc(found, db.namedAlike); other >= 0 {
				return nil, fmt.Errorf("%s and %s have one name; rename or move one", found[other].Path, db.Path)
			}
			db.Bytes = info.Size()
			found = append(found, db)
		}
	}
	if len(found) == 0 {
		return nil, errors.New("there is no file that ends in .sqlite, .sqlite3 or .db; " +
			"give the folder that has dev.json and dev_databases")
	}
	slices.SortFunc(found, func(a, b Database) int { return strings.Compare(a.Name, b.Name) })
	return found, nil
}

func (db Database) namedAlike(other Database) bool { return db.Name == other.Name }

// inBIRDsLayout tells BIRD's financial from anyone's own of that name.
func (db Database) inBIRDsLayout() bool {
	return filepath.Base(filepath.Dir(filepath.Dir(db.Path))) == "dev_databases"
}

// describe also puts the databases in the order of their descriptions.
func (f *Folder) describe(dir string, known []Database) (source string, err error) {
	undescribed := func(db Database) bool {
		at := slices.IndexFunc(known, db.namedAlike)
		return at < 0 || strings.TrimSpace(known[at].Description) == ""
	}
	text, err := os.ReadFile(filepath.Join(dir, descriptionsFile))
	switch {
	case err == nil:
		known, source = nil, descriptionsFile
		if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &known); err != nil {
			return "", fmt.Errorf("%s must be a list of objects with a db_id and a description: %w",
				descriptionsFile, err)
		}
		if i := slices.IndexFunc(f.Databases, undescribed); i >= 0 {
			return "", fmt.Errorf("%s has no description of %q; add one", descriptionsFile, f.Databases[i].Name)
		}
	case !errors.Is(err, fs.ErrNotExist):
		return "", err
	case slices.ContainsFunc(f.Databases, undescribed) || !slices.ContainsFunc(f.Databases, Database.inBIRDsLayout):
		return "the names of their tables; " + descriptionsFile + " can say more", nil
	default:
		f.Known, source = true, "gavel's text on BIRD's databases of those names"
	}
	place := func(db Database) int { return slices.IndexFunc(known, db.namedAlike) }
	slices.SortFunc(f.Databases, func(a, b Database) int { return place(a) - place(b) })
	for i, db := range f.Databases {
		f.Databases[i].Description = strings.Join(strings.Fields(known[place(db)].Description), " ")
	}
	return source, nil
}

// byTables leaves out the tables that would give the database's name away.
func byTables(name string, tables []string, count int) string {
	tables = slices.DeleteFunc(tables, func(table string) bool {
		return strings.Contains(strings.ToLower(table), strings.ToLower(name))
	})
	tables = tables[:min(len(tables), tablesDescribed)]
	if rest := count - len(tables); rest > 0 || count == 0 {
		tables = append(tables, plain.Count(rest)+" not named here")
	}
	return "Tables: " + strings.Join(tables, ", ") + "."
}
