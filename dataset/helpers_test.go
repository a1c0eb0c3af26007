package dataset

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"
	"gavel/model"
)

const questionFile = "testdata/question.json"

func TestMain(m *testing.M) {
	testutil.Check(flag.Set("rapid.seed", "1"))
	testutil.Check(flag.Set("rapid.nofailfile", "true"))
	m.Run()
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("want an error with %q, got %v", want, err)
	}
}

func save(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testutil.Check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// states returns what would be sent for each row, with a space between.
func states(t *testing.T, path string, options Options) (string, error) {
	if options.Question == "" {
		options.Question = questionFile
	}
	source, err := Open(t.Context(), path, options)
	if err != nil {
		return "", err
	}
	defer source.Close()
	var sent []string
	_, err = source.Survey(func(row Row) error {
		sent = append(sent, string(row.State))
		return nil
	})
	return strings.Join(sent, " "), err
}

// rewrite adds to each row with a text the columns a, which holds answer, and p, which holds 0.5.
func rewrite(t *testing.T, in, out, answer string, options Options) (string, error) {
	options.Question = questionFile
	source, err := Open(t.Context(), in, options)
	if err != nil {
		return "", err
	}
	defer source.Close()
	survey, err := source.Survey(func(Row) error { return nil })
	if err != nil {
		return "", err
	}
	output, err := survey.Output(out, []Column{{Name: "a"}, {Name: "p", Kind: model.Number}}, []string{answer})
	if err != nil {
		return "", err
	}
	var written strings.Builder
	err = output.Write(&written, func(row Row) ([]model.Field, error) {
		if row.State == nil {
			return []model.Field{{Key: "a"}, {Key: "p"}}, nil
		}
		half := model.Value{Kind: model.Number, Text: "0.5"}
		return []model.Field{{Key: "a", Value: model.Text(answer)}, {Key: "p", Value: half}}, nil
	})
	return written.String(), err
}

func convert(t *testing.T, in, out string) string {
	t.Helper()
	written, err := rewrite(t, in, out, "x", Options{})
	if err != nil {
		t.Fatal(err)
	}
	return written
}
