package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gavel/internal/testutil"
)

func TestWorkloadsAreBuiltAndBenched(t *testing.T) {
	dir := t.TempDir()
	rows, question, out := filepath.Join(dir, "rows.csv"), filepath.Join(dir, "question.json"), filepath.Join(dir, "hard")
	testutil.Check(os.WriteFile(rows, []byte("text,label\n"+strings.Repeat("the ferry leaves,a\nhow many lanterns,b\n", 3)+"the ferry leaves in,c\n"), 0o600))
	testutil.Check(os.WriteFile(question, []byte(`{"type": "choice", "instructions": "Which?", "criteria": ["a", "b", "c"]}`), 0o600))
	wantPrinted(t, []string{
		"workload", rows, "--questions", question, "--out", out, "--embeddings", "../../model/bert/testdata/tiny", "--neighbours", "2", "--elsewhere", "1", "--others", "1",
	}, "marked.jsonl: 7 questions, 1 hard")
	workloads := filepath.Join(out, "marked.jsonl") + "," + filepath.Join(out, "similar.jsonl") + "," + filepath.Join(out, "random.jsonl")
	wantPrinted(t, []string{"bench", tinyLaya, "--workload", workloads, "--out", filepath.Join(dir, "out.jsonl")}, "of answered hard", "Similar against random options")
}
