package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"gavel/bench/internal/record"
	"gavel/bench/internal/sandbox"
	"gavel/internal/plain"
	"gavel/model"
	"gavel/model/tree"
)

const (
	rowsShown = 100
	// ownTables leaves out SQLite's.
	ownTables  = `FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`
	listTables = "SELECT name " + ownTables + " ORDER BY name"
)

type tool struct {
	name, purpose string
	// parameters start with the database. query takes the other, if there is one.
	parameters []string
	query      func(argument string) string
	// lines shows a result, and says what is to be done if it is cut.
	lines  func(sandbox.Result) listing
	advice string
	// rows is the most that it shows.
	rows int
}

// listing is a result as text: a head, and a line for each of its first items.
type listing struct {
	head  string
	items []string
	noun  string
}

var tools = []tool{{
	name: "list_tables", purpose: "List the tables of a database.", parameters: []string{"database"},
	query: func(string) string { return listTables },
	lines: func(r sandbox.Result) listing {
		return listing{"Tables: " + plain.Count(r.Count), firstColumn(r), "tables"}
	},
	advice: "For the rest, query sqlite_schema with run_sql.", rows: sandbox.DefaultLimits.Rows,
}, {
	name: "describe_table", purpose: "Show a table's columns, types and keys.",
	parameters: []string{"database", "table"},
	query: func(table string) string {
		return "SELECT sql " + ownTables + " AND name = '" + strings.ReplaceAll(table, "'", "''") + "' COLLATE NOCASE"
	},
	lines:  func(r sandbox.Result) listing { return listing{items: firstColumn(r), noun: "definitions"} },
	advice: "For the rest, select substr(sql, N) from sqlite_schema with run_sql.", rows: 1,
}, {
	name: "run_sql", purpose: "Run one read-only SELECT on a database, and show its first rows.",
	parameters: []string{"database", "sql"},
	query:      func(sql string) string { return sql },
	lines: func(r sandbox.Result) listing {
		l := listing{head: "Rows: " + plain.Count(r.Count) + "\n" + strings.Join(r.Columns, " | "), noun: "rows"}
		for _, row := range r.Rows {
			l.items = append(l.items, strings.Join(row, " | "))
		}
		return l
	},
	advice: "Select less, or use LIMIT and OFFSET.", rows: rowsShown,
}}

func findTool(name string) (tool, bool) {
	for _, t := range tools {
		if t.name == name {
			return t, true
		}
	}
	return tool{}, false
}

func firstColumn(r sandbox.Result) (texts []string) {
	for _, row := range r.Rows {
		texts = append(texts, sandbox.Text(row[0]))
	}
	return texts
}

// toolbox is the tools, on the databases that a model was offered.
type toolbox struct {
	*Agent
	offered []Database
}

func (b toolbox) find(alias string) (Database, bool) {
	for _, db := range b.offered {
		if strings.EqualFold(db.Alias, strings.TrimSpace(alias)) {
			return db, true
		}
	}
	return Database{}, false
}

// use returns what the model reads. It quotes no name that the model gave,
// so a real one that was guessed is not confirmed.
func (b toolbox) use(ctx context.Context, c call) (text string, entry record.Call, err error) {
	t, isTool := findTool(c.tool)
	db, isOffered := b.find(tree.At(c.arguments, "database").Text)
	entry = record.Call{Tool: t.name, Database: db.Alias}
	refuse := func(why string) (string, record.Call, error) {
		text, entry.Cut = listing{head: "Error: " + why}.fit(0, b.limits.ResultChars, "")
		entry.Failed = true
		return text, entry, nil
	}
	isNoText := func(name string) bool { return tree.At(c.arguments, name).Kind != model.String }
	switch {
	case !isTool:
		return refuse("there is no such tool; use list_tables, describe_table or run_sql")
	case c.fault != "":
		return refuse(c.fault)
	case slices.ContainsFunc(t.parameters, isNoText):
		return refuse("the arguments must be a JSON object with the text of " + strings.Join(t.parameters, " and "))
	case !isOffered:
		return refuse("there is no such database; use one of " + strings.Join(Aliases(b.offered), ", "))
	}
	// More bytes are kept than the limit's characters can have, so fit sees all that is over it.
	result, err := b.pool.Run(ctx, sandbox.Query{
		Path: db.Path, SQL: t.query(tree.At(c.arguments, t.parameters[len(t.parameters)-1]).Text),
		KeepRows: t.rows, KeepBytes: 2 * utf8.UTFMax * b.limits.ResultChars,
	})
	switch {
	case err != nil:
		return "", entry, err
	case result.Failure != "":
		return refuse(result.Failure)
	case result.Count == 0 && t.name == "describe_table":
		return refuse(db.Alias + " has no such table; list_tables names its tables")
	}
	text, entry.Cut = t.lines(result).fit(result.Count, b.limits.ResultChars, t.advice)
	return text, entry, nil
}

// fit writes a listing of so many items in at most limit characters, the notice of any cut included.
func (l listing) fit(count, limit int, advice string) (text string, cut bool) {
	join := func(items []string) string {
		return strings.TrimPrefix(strings.Join(append([]string{l.head}, items...), "\n"), "\n")
	}
	whole := join(l.items)
	if len(l.items) == count && utf8.RuneCountInString(whole) <= limit {
		return whole, false
	}
	notice := func(extent string) string {
		return "\n" + strings.TrimSpace(fmt.Sprintf("[Truncated: this result was cut %s. %s", extent, advice)) + "]"
	}
	after := func(shown int) string {
		return notice(fmt.Sprintf("after %s of %s %s", plain.Count(shown), plain.Count(count), l.noun))
	}
	shown := 0
	charsLeft := limit - len(after(count)) - utf8.RuneCountInString(l.head)
	for _, item := range l.items {
		charsLeft -= 1 + utf8.RuneCountInString(item)
		if charsLeft >= 0 {
			shown++
		}
	}
	if shown > 0 {
		return join(l.items[:shown]) + after(shown), true
	}
	partial := notice("in the middle, at its limit of " + plain.Count(limit) + " characters")
	return plain.Shorten(whole, limit-len(partial)) + partial, true
}
