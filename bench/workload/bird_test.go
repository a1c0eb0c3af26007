package workload

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"gavel/bench/internal/record"
)

// TestMain leaves no test a way to the publisher's server.
func TestMain(m *testing.M) {
	birdArchive.URL = "nowhere:"
	m.Run()
}

// madeUp has the shape of questions.jsonl, and every character that JSON writers disagree on.
func madeUp(count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, `{"id": %d, "db_id": "superhero", "question": "Is \"Zoé\" & <%[1]d> a/b — 🦸?\n"}`+"\n", i)
	}
	return lines.String()
}

// published rewrites such lines as the publisher's dev.json, in another order and with other escapes.
func published(lines string) string {
	var rows []map[string]any
	for line := range strings.Lines(lines) {
		var row map[string]any
		must(0, json.Unmarshal([]byte(line), &row))
		rows = append(rows, map[string]any{"question_id": row["id"], "db_id": row["db_id"], "question": row["question"], "SQL": "SELECT 1"})
	}
	slices.Reverse(rows)
	var text strings.Builder
	for _, unit := range utf16.Encode([]rune(string(must(json.MarshalIndent(rows, "", "    "))))) {
		if unit < 128 {
			text.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return text.String()
}

// archived is dev.zip as its publisher lays it out, large enough for a progress bar.
func archived(devJSON string) string {
	databases := make([]byte, 1<<20)
	must(rand.NewChaCha8([32]byte{}).Read(databases))
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range map[string]string{
		"dev_2099/dev.json": devJSON, "dev_2099/dev_tables.json": "[]", "dev_2099/dev_databases.zip": string(databases),
		"__MACOSX/dev_2099/._dev.json": "a resource fork",
	} {
		must(must(archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})).Write([]byte(content)))
	}
	must(0, archive.Close())
	return out.String()
}

// folder takes paths and their contents in turn.
func folder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, []byte(file[1]), 0o600))
	}
	return dir
}

// layouts returns each kind of copy that --data takes.
func layouts(t *testing.T, lines string) map[string]string {
	list := published(lines)
	archive := folder(t, "dev.zip", archived(list))
	return map[string]string{
		"lines":        folder(t, "questions.jsonl", lines),
		"above lines":  folder(t, "bird/questions.jsonl", strings.ReplaceAll(lines, "\n", "\r\n")),
		"unpacked":     folder(t, "dev.json", list),
		"above that":   folder(t, "dev_2099/dev.json", list),
		"with archive": archive,
		"archive":      filepath.Join(archive, "dev.zip"),
	}
}

// serveArchive pins content as the archive, and answers requests for it with served, or else a 404.
func serveArchive(t *testing.T, content, served string) *atomic.Int32 {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1); served == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, served)
	}))
	before := birdArchive
	t.Cleanup(func() { birdArchive = before; server.Close() })
	birdArchive.URL, birdArchive.Size, birdArchive.Hash = server.URL, int64(len(content)), fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	return requests
}

func TestEveryLayoutOfBIRDGivesTheSameQuestions(t *testing.T) {
	digests := map[string]bool{}
	for layout, path := range layouts(t, madeUp(3)) {
		w := must(Open(t.Context(), "bird-243", Options{Data: path}))
		digests[w.Describe().Digest] = true
		for _, item := range w.Items(0) {
			if want := `"Is \"Zoé\" & <` + item.ID + `> a/b — 🦸?\n"`; string(item.State) != want || *item.Label() != "db_02" {
				t.Errorf("%s: %s is labelled %s; want %s", layout, item.State, *item.Label(), want)
			}
		}
		if w.Size != 3 || len(w.Notes) != 1 || !strings.Contains(w.Notes[0], "has 3 questions, where BIRD dev has 1534") {
			t.Errorf("%s: %d questions, and the notes %q", layout, w.Size, w.Notes)
		}
	}
	if len(digests) != 1 {
		t.Errorf("the digests are %v", digests)
	}
}

// The entries are those that release 62b71ab, which embedded the questions, wrote in its result files.
func TestBIRDKeepsItsDigests(t *testing.T) {
	const shared = "../../../shared/data"
	lines, err := os.ReadFile(shared + "/bird/questions.jsonl")
	if err != nil {
		t.Skip("there is no copy of BIRD beside the repository")
	}
	const credit = "Questions from BIRD dev (Li et al., NeurIPS 2023, CC BY-SA 4.0), with model-written descriptions. They are not the questions or descriptions of AIMultiple's article, so accuracies cannot be compared with it."
	copies := layouts(t, string(lines))
	copies["shared"], copies["shared bird"] = shared, shared+"/bird"
	for given, want := range map[[2]string]record.Workload{
		{"bird", ""}:            {Name: "bird", Digest: "427e74fed39465b3", Items: 1534},
		{"bird", "names"}:       {Name: "bird (names)", Digest: "d2aca1f6692cb477", Items: 1534},
		{"bird", "both"}:        {Name: "bird (both)", Digest: "fb25d619fd7c6c5c", Items: 1534},
		{"bird-243", "aliases"}: {Name: "bird-243", Digest: "51eac928cf2a786f", Items: 243},
		{"bird-243", "names"}:   {Name: "bird-243 (names)", Digest: "e8894855ac7f548a", Items: 243},
		{"bird-243", "both"}:    {Name: "bird-243 (both)", Digest: "6a60a72f2b8649eb", Items: 243},
	} {
		for layout, path := range copies {
			w := must(Open(t.Context(), given[0], Options{Data: path, Labels: given[1]}))
			want.Credit, want.Options = credit, w.Questions[0].Labels
			if diff := cmp.Diff(want, w.Describe()); diff != "" || w.Notes != nil {
				t.Errorf("%s, with the notes %q:\n%s", layout, w.Notes, diff)
			}
		}
	}
}

func TestSamplesOfBIRDAreSeeded(t *testing.T) {
	data := folder(t, "questions.jsonl", madeUp(birdSize))
	ids := func(name string, limit int, seed uint64) (ids []string) {
		for _, item := range must(Open(t.Context(), name, Options{Data: data, Limit: limit, Seed: seed})).Items(0) {
			ids = append(ids, item.ID)
		}
		return ids
	}
	sample := ids("bird-243", 0, 0)
	if len(sample) != 243 || !slices.Equal(sample, ids("bird", 243, 0)) || slices.Equal(sample, ids("bird-243", 0, 1)) {
		t.Error("bird-243 is not the seed's first 243 of bird")
	}
	// Python: sorted(range(1534), key=lambda i: hashlib.sha256(f"0:{i}".encode()).digest())[:4]
	if want := []string{"1335", "392", "942", "404"}; !slices.Equal(sample[:4], want) {
		t.Errorf("seed 0 starts with %v, want %v; old results would no longer compare", sample[:4], want)
	}
}

func TestBIRDIsDownloadedOnce(t *testing.T) {
	archive := archived(published(madeUp(5)))
	requests, cache := serveArchive(t, archive, archive), t.TempDir()
	var log strings.Builder
	if w := must(Open(t.Context(), "bird", Options{CacheDir: cache, Log: &log})); w.Size != 5 || !strings.Contains(log.String(), "BIRD's dev.zip: ") {
		t.Errorf("%d questions, and the log %q", w.Size, log.String())
	}
	path := must(PullBIRD(t.Context(), cache, nil))
	if path != filepath.Join(cache, "datasets/bird/dev.zip") || string(must(os.ReadFile(path))) != archive || requests.Load() != 1 {
		t.Errorf("%d requests for %s", requests.Load(), path)
	}
	must(0, os.WriteFile(path, []byte("damaged"), 0o600))
	if w := must(Open(t.Context(), "bird", Options{CacheDir: cache})); w.Size != 5 || requests.Load() != 2 {
		t.Errorf("a damaged archive gave %d questions after %d requests", w.Size, requests.Load())
	}
}

func TestBIRDGoesIntoTheUsersCache(t *testing.T) {
	serveArchive(t, "archive", "archive")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	for _, cacheDir := range []string{"", "off"} {
		if path := must(PullBIRD(t.Context(), cacheDir, nil)); path != filepath.Join(must(os.UserCacheDir()), "gavel/datasets/bird/dev.zip") {
			t.Errorf("with the cache folder %q it is in %s", cacheDir, path)
		}
	}
}

func TestAFailedDownloadNamesBothWays(t *testing.T) {
	for cause, served := range map[string]string{"404": "", "hash": "forgery"} {
		serveArchive(t, "archive", served)
		cache := t.TempDir()
		_, err := Open(t.Context(), "bird", Options{CacheDir: cache})
		for _, part := range []string{cause, "gavel pull bird", "--data FOLDER"} {
			if !strings.Contains(fmt.Sprint(err), part) {
				t.Errorf("want an error with %q, got %v", part, err)
			}
		}
		if _, err := os.Stat(filepath.Join(cache, "datasets/bird/dev.zip")); err == nil {
			t.Errorf("%s: an archive was kept", cause)
		}
	}
}

func TestABadCopyOfBIRDIsRefused(t *testing.T) {
	requests, one := serveArchive(t, "archive", "archive"), madeUp(1)
	for _, c := range [][2]string{
		{"no such file", filepath.Join(t.TempDir(), "absent")},
		{"has no dev.zip, dev.json or questions.jsonl", t.TempDir()},
		{"both a/dev.json and b/dev.json", folder(t, "a/dev.json", "[]", "b/dev.json", "[]")},
		{"not a valid zip", folder(t, "dev.zip", "<html>")},
		{"there are none", folder(t, "dev.json", "[]")},
		{"unexpected EOF", folder(t, "dev.json", published(one)[:30])},
		{"invalid UTF-8", folder(t, "questions.jsonl", strings.ReplaceAll(one, "é", "\xe9"))},
		{"entry 2 needs", folder(t, "questions.jsonl", one+one)},
		{"entry 1 needs", folder(t, "questions.jsonl", strings.ReplaceAll(one, "superhero", "bakery"))},
		{"entry 1 needs", folder(t, "dev.json", `[{"db_id": "superhero", "question": "Who?"}]`)},
		{"entry 1 needs", folder(t, "dev.json", `[{"db_id": "superhero", "question_id": 1}]`)},
	} {
		if _, err := Open(t.Context(), "bird", Options{Data: c[1]}); !strings.Contains(fmt.Sprint(err), c[0]) || !strings.Contains(fmt.Sprint(err), c[1]) {
			t.Errorf("want an error with %q, got %v", c, err)
		}
	}
	if _, err := Open(t.Context(), "bird", Options{Labels: "nmaes", CacheDir: t.TempDir()}); err == nil || requests.Load() != 0 {
		t.Errorf("a mistake led to %d downloads and the error %v", requests.Load(), err)
	}
}
