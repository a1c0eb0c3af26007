package main

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gavel/internal/testutil"
)

// retrain changes the signs of many of a folder's weights, and keeps the file's size and time.
func retrain(folder string) {
	path := filepath.Join(folder, "model.safetensors")
	before := testutil.Must(os.Stat(path))
	data := testutil.Must(os.ReadFile(path))
	for at := 8 + int(binary.LittleEndian.Uint64(data)) + 3; at < len(data); at += 12 {
		data[at] ^= 0x80
	}
	testutil.Check(os.WriteFile(path, data, 0o644))
	testutil.Check(os.Chtimes(path, time.Time{}, before.ModTime()))
}

// enterStoppedRun goes to a copy of what record.sh recorded, and returns the release's finished output.
func enterStoppedRun(t *testing.T) (released string) {
	dir := testutil.Must(filepath.EvalSymlinks(t.TempDir()))
	testutil.Check(os.CopyFS(dir, os.DirFS("testdata/progress-1")))
	testutil.Check(os.CopyFS(filepath.Join(dir, "model"), os.DirFS(tinyLaya)))
	t.Chdir(dir)
	inJSON := strings.ReplaceAll(filepath.Join(dir, "model"), `\`, `\\`)
	progress := strings.Replace(contentOf("out.csv.progress"), "FOLDER/model", inJSON, 1)
	testutil.Check(os.WriteFile("out.csv.progress", []byte(progress), 0o600))
	released = contentOf("out.csv")
	testutil.Check(os.Remove("out.csv"))
	return released
}

func labelFolder(t *testing.T, folder string) outcome {
	return runGavel(t, "", "label", folder, "rows.csv", "--questions", "questions.json", "--precision", "fp32", "--out", "out.csv")
}

func TestCompatProgressOfVersionOne(t *testing.T) {
	want := strings.Split(enterStoppedRun(t), "\n")
	got := labelFolder(t, "model")
	if got.status != 0 || !strings.Contains(got.stderr, "Resuming: 4 of 5 rows") {
		t.Fatalf("got %+v", got)
	}
	for i, line := range strings.Split(contentOf("out.csv"), "\n") {
		// The fourth row is computed now, and its last digits may differ.
		if line != want[i] && (i != 4 || line[:20] != want[i][:20]) {
			t.Errorf("got %q, want %q", line, want[i])
		}
	}
	if left := testutil.Must(filepath.Glob("out.csv.*")); left != nil {
		t.Errorf("left %q", left)
	}
}

func TestLabelChecksTheWeightsBehindAProgressOfVersionOne(t *testing.T) {
	enterStoppedRun(t)
	before := contentOf("out.csv.progress")
	retrain("model")
	labelFolder(t, "model").expectFailure(t, "differs in its model's weights")
	if contentOf("out.csv.progress") != before {
		t.Error("the progress file changed")
	}
}

func TestLabelKnowsAFolderByItsContent(t *testing.T) {
	enterStoppedRun(t)
	testutil.Check(os.Remove("out.csv.progress"))
	testutil.Check(os.WriteFile("rows.csv", []byte("text\nfirst\n"+strings.Repeat("word ", 9000)), 0o600))
	labelFolder(t, "model").expectFailure(t, "1 row(s) got no answer")
	testutil.Check(os.WriteFile("rows.csv", []byte("text\nfirst\nsecond\n"), 0o600))

	testutil.Check(os.CopyFS("copy", os.DirFS("model")))
	retrain("model")
	labelFolder(t, "model").expectFailure(t, "differs in its model's weights", "two models")
	if got := labelFolder(t, "copy"); got.status != 0 || !strings.Contains(got.stderr, "Resuming: 1 of 2") {
		t.Errorf("the same weights in another folder gave %+v", got)
	}
}

func TestLabelStopsWhenAServerChangesItsModel(t *testing.T) {
	answerAs := func(w http.ResponseWriter, name, fingerprint string) {
		w.Header().Set("X-Model-Fingerprint", fingerprint)
		fmt.Fprintf(w, `{"model":%q,"answers":{"answer":{"noul":1}}}`, name)
	}
	for want, change := range map[string]func(http.ResponseWriter, string){
		`"jev-2" in place of "jev-1"`: func(w http.ResponseWriter, version string) { answerAs(w, "jev-"+version, "") },
		"other weights":               func(w http.ResponseWriter, version string) { answerAs(w, "laya", version) },
	} {
		l := newLabelling(t, "text\n1\n1\n2\n")
		l.save("questions.json", `{"type":"noul","instructions":"Spam?"}`)
		l.next(func(w http.ResponseWriter, state string) bool {
			change(w, state)
			return true
		})
		// The first run meets the change, and the second begins after it.
		for range 2 {
			l.run("--concurrency", "1").expectFailure(t, want, "--allow-model-change")
			l.wantFiles("out.csv.progress")
		}
		l.wantOut(l.run("--allow-model-change"), "text,answer_answer,answer_probability\n1,true,1\n1,true,1\n2,true,1\n")
	}
}
