package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gavel/dataset"
	"gavel/model"
	"gavel/model/tree"
)

// Question is one row of a question file.
type Question struct {
	ID, Text string
	// Hint is BIRD's evidence, and SQL the gold query. Both may be empty.
	Hint, SQL string
	Database  Database
	Tags      []string
}

// readQuestions returns the name of the file that it read.
func (f *Folder) readQuestions(ctx context.Context, dir, encoding string) (string, error) {
	names, _ := fs.Glob(os.DirFS(dir), "questions.*")
	if _, err := os.Stat(filepath.Join(dir, "dev.json")); err == nil {
		names = append(names, "dev.json")
	}
	names = slices.DeleteFunc(names, func(name string) bool { return dataset.FormatOf(name) == "" })
	switch {
	case len(names) == 0:
		return "", errors.New("there is no dev.json, questions.jsonl or questions.csv; " +
			"add one with the columns question, db_id and sql")
	case len(names) > 1:
		return "", fmt.Errorf("both %s and %s could hold the questions; move one", names[0], names[1])
	}
	options := dataset.Options{TextColumn: "question", Encoding: encoding}
	source, err := dataset.Open(ctx, filepath.Join(dir, names[0]), options)
	if err != nil {
		return "", err
	}
	defer source.Close()
	seen := map[string]bool{}
	for row, err := range source.Records() {
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(row.Cells.Fields, func(cell model.Field) bool { return !cell.Value.IsBlank() }) {
			continue
		}
		q, err := f.question(row.Cells)
		if err == nil && seen[q.ID] {
			err = fmt.Errorf("the id %q occurs twice", q.ID)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", source.At(row.Line), err)
		}
		seen[q.ID] = true
		f.Questions = append(f.Questions, q)
	}
	if len(f.Questions) == 0 {
		return "", fmt.Errorf("%s has no questions", names[0])
	}
	return names[0], nil
}

func (f *Folder) question(cells model.Value) (Question, error) {
	cell := func(name string) model.Value {
		for _, field := range cells.Fields {
			if strings.EqualFold(strings.TrimSpace(field.Key), name) {
				return field.Value
			}
		}
		return model.Value{}
	}
	text := func(name string) string { return strings.TrimSpace(cell(name).Text) }
	q := Question{
		ID:   cmp.Or(text("question_id"), text("id"), strconv.Itoa(len(f.Questions)+1)),
		Text: cell("question").Text, Hint: text("evidence"), SQL: text("sql"), Tags: strings.Fields(text("tags")),
	}
	for _, tag := range cell("tags").Items {
		q.Tags = append(q.Tags, tree.Text(tag))
	}
	at := slices.IndexFunc(f.Databases, Database{Name: text("db_id")}.namedAlike)
	switch {
	case text("question") == "" || text("db_id") == "":
		return q, errors.New("a row needs a question and a db_id")
	case at < 0:
		return q, fmt.Errorf("there is no database %q; add its file, or delete its questions", text("db_id"))
	}
	q.Database = f.Databases[at]
	return q, nil
}
