package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gavel/internal/testutil"
	"gavel/model/tiny"
)

const threeTeams = `{"type": "choice", "instructions": "Which?", "criteria": ["a", "b", "c"]}`

// benchFile writes a file into a folder of its own.
func benchFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	testutil.Check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestBenchAndWorkloadKeepTheRowsIDs(t *testing.T) {
	rows := benchFile(t, "rows.csv", "id,text,label\nT-17,the ferry leaves,a\nT-4,how many lanterns,b\nT-9,the ferry,c\n")
	question, out := benchFile(t, "q.json", threeTeams), t.TempDir()
	results := filepath.Join(out, "run.jsonl")
	wantPrinted(t, []string{"bench", tinyLaya, "--workload", rows, "--questions", question, "--out", results})
	wantPrinted(t, []string{
		"workload", rows, "--questions", question, "--out", out,
		"--embeddings", "../../model/bert/testdata/tiny", "--neighbours", "1", "--elsewhere", "1",
	})
	for path, want := range map[string]string{results: `"item":"T-17"`, filepath.Join(out, "marked.jsonl"): `"id":"T-17"`} {
		if got := string(testutil.Must(os.ReadFile(path))); !strings.Contains(got, want) {
			t.Errorf("%s is missing from:\n%s", want, got)
		}
	}
}

// signalling ends a context, as SIGTERM does, once a command waits on it.
type signalling struct {
	signal  func()
	release chan struct{}
}

func (s signalling) Read([]byte) (int, error) {
	s.signal()
	<-s.release
	return 0, io.EOF
}

func TestASignalEndsAWaitOnStandardInput(t *testing.T) {
	question := benchFile(t, "q.json", threeTeams)
	for _, command := range [][]string{
		{"bench", tinyLaya, "--workload", "-"}, {"drift", tinyLaya, "--workload", "-"}, {"workload", "-"},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		stdin, ended := signalling{cancel, make(chan struct{})}, make(chan int, 1)
		defer close(stdin.release)
		args := append(command, "--questions", question, "--out", filepath.Join(t.TempDir(), "out"))
		go func() { ended <- execute(ctx, args, stdin, io.Discard, io.Discard) }()
		select {
		case status := <-ended:
			if status != exitInterrupted {
				t.Errorf("%s ended with %d", command[0], status)
			}
		case <-time.After(20 * time.Second):
			t.Errorf("%s keeps waiting", command[0])
		}
	}
}

func TestBenchAppliesACalibration(t *testing.T) {
	// The same text in every row, of which 70% bear the model out.
	reply := wantPrinted(t, []string{"ask", tinyLaya, benchFile(t, "r.json", `{"state":"ferry","questions":{"q":`+threeTeams+`}}`), "--json"})
	choice := regexp.MustCompile(`"choice": ?"(.)"`).FindStringSubmatch(reply)[1]
	other := map[string]string{"a": "b", "b": "c", "c": "a"}[choice]
	rows := "text,label\n" + strings.Repeat("ferry,"+choice+"\n", 56) + strings.Repeat("ferry,"+other+"\n", 24)
	dir := t.TempDir()
	fit, results := filepath.Join(dir, "fit.json"), filepath.Join(dir, "run.jsonl")
	file, question := benchFile(t, "rows.csv", rows), benchFile(t, "q.json", threeTeams)
	wantPrinted(t, []string{"calibrate", tinyLaya, file, "--questions", question, "--out", fit})
	bench := func(model, out string, more ...string) []string {
		return append([]string{"bench", model, "--workload", file, "--questions", question, "--limit", "3", "--out", out}, more...)
	}
	probabilities := func(path string) []string {
		return regexp.MustCompile(`"probabilities":\[.*?\]`).FindAllString(string(testutil.Must(os.ReadFile(path))), -1)
	}
	wantPrinted(t, bench(tinyLaya, results, "--calibration", fit, "--hourly", "0"), "calibrated with fit.json", "already paid for")
	wantPrinted(t, bench(tinyLaya, results+"2"))
	if got := probabilities(results); len(got) != 4 || slices.Equal(got, probabilities(results+"2")) {
		t.Errorf("the calibration changed nothing: %s", got)
	}
	runGavel(t, "", bench(tinyLaya, results)...).expectFailure(t, "another --calibration")
	runGavel(t, "", bench("http://127.0.0.1:1", results+"3", "--calibration", fit)...).expectFailure(t, "give it to the server")
	misfit := bench(tiny.Dir("laya-multilingual"), results+"4", "--calibration", fit)
	if status := execute(t.Context(), misfit, nil, io.Discard, io.Discard); status != 1 {
		t.Errorf("another model's calibration ended with %d", status)
	}
}

func TestWrongRowsReplaceNoFileOfTheUsers(t *testing.T) {
	rows := benchFile(t, "rows.csv", "id,text,label\nT-1,same,a\nT-2,same,b\nT-3,same,c\n")
	dir := t.TempDir()
	results, wrong := filepath.Join(dir, "run.jsonl"), filepath.Join(dir, "wrong.csv")
	bench := []string{"bench", tinyLaya, "--workload", rows, "--questions", benchFile(t, "q.json", threeTeams), "--out", results}
	runGavel(t, "", append(bench, "--wrong-rows", rows)...).expectFailure(t, "overwrite", "--wrong-rows")
	runGavel(t, "", append(bench, "--wrong-rows", benchFile(t, "mine.csv", "a,b\n"))...).expectFailure(t, "not a report")
	wantPrinted(t, append(bench, "--wrong-rows", wrong))
	wantPrinted(t, []string{"report", results, "--wrong-rows", wrong})
	if got := string(testutil.Must(os.ReadFile(wrong))); strings.Count(got, "\nT-") != 2 {
		t.Errorf("got %s", got)
	}
}

func TestWorkloadMarksABuiltInWorkload(t *testing.T) {
	wantPrinted(t, []string{"workload", "routing", "--out", t.TempDir(), "--limit", "5", "--embeddings", "../../model/bert/testdata/tiny"},
		"330 examples of 11 classes", "marked.jsonl: 5 questions")
}
