package workload

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"gavel/internal/download"
	"gavel/weights/prepared"
)

// birdCredit is in stored runs, which resume only while it stays the same.
const birdCredit = "Questions from BIRD dev (Li et al., NeurIPS 2023, CC BY-SA 4.0), " +
	"with model-written descriptions. " +
	"They are not the questions or descriptions of AIMultiple's article, so accuracies cannot be compared with it."

const birdSize, articleSize = 1534, 243

var birdArchive = download.File{
	URL: "https://bird-bench.oss-cn-beijing.aliyuncs.com/dev.zip", Label: "BIRD's dev.zip",
	MovedBy: "GAVEL_CACHE_DIR",
	Hash:    "cdd6d19faeb45a23970b98d3ef6c40a87987c95459c2cf12076897a60cf5a630", Size: 346_207_293,
}

// IsBIRD reports whether Options.Data applies to name.
func IsBIRD(name string) bool { return name == "bird" || name == "bird-243" }

// PullBIRD returns the path of BIRD's archive in the cache, downloading it if need be.
func PullBIRD(ctx context.Context, cacheDir string, log io.Writer) (path string, err error) {
	dir, err := birdCache(cacheDir)
	if err != nil {
		return "", err
	}
	file := birdArchive
	file.Path = filepath.Join(dir, "dev.zip")
	file.Progress = log
	if err := download.Get(ctx, file); err != nil {
		return "", fmt.Errorf("cannot get %s: %w; run gavel pull bird once it is in reach, "+
			"or name a copy of it with --data FOLDER", file.URL, err)
	}
	return file.Path, nil
}

func birdCache(cacheDir string) (dir string, err error) {
	if cacheDir == "" || cacheDir == "off" { // off is for prepared weights
		cacheDir, err = prepared.DefaultRoot()
	}
	return filepath.Join(cacheDir, "datasets", "bird"), err
}

func (w *Workload) fillBIRD(ctx context.Context, name string, labels map[string]string, o Options) (err error) {
	if o.Data == "" {
		o.Data, err = PullBIRD(ctx, o.CacheDir, o.Log)
		if err != nil {
			return err
		}
	}
	w.pool, err = readBIRD(o.Data, labels)
	if err != nil {
		return fmt.Errorf("cannot read BIRD's questions in %s: %w", o.Data, err)
	}
	w.Credit = birdCredit
	if len(w.pool) != birdSize {
		note := fmt.Sprintf("%s has %d questions, where BIRD dev has %d", o.Data, len(w.pool), birdSize)
		w.Notes = append(w.Notes, note)
	}
	if name == "bird-243" {
		shuffle(w.pool, o.Seed)
		w.pool = w.pool[:min(articleSize, len(w.pool))]
	}
	return nil
}

// findBIRD reads the file of questions in a folder or an archive, whose top folder changes its name with each edition.
func findBIRD(path string) ([]byte, error) {
	files := os.DirFS(path)
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		archive, err := zip.OpenReader(path)
		if err != nil {
			return nil, err
		}
		defer archive.Close()
		files = archive
	}
	for _, pattern := range []string{"dev.json", "questions.jsonl", "bird/questions.jsonl", "dev.zip", "*/dev.json"} {
		found, _ := fs.Glob(files, pattern)
		switch {
		case len(found) > 1:
			return nil, fmt.Errorf("it has both %s and %s; give --data the folder of one", found[0], found[1])
		case len(found) == 1 && pattern == "dev.zip":
			return findBIRD(filepath.Join(path, pattern))
		case len(found) == 1:
			return fs.ReadFile(files, found[0])
		}
	}
	return nil, errors.New("it has no dev.zip, dev.json or questions.jsonl; " +
		"give --data the folder of one, or drop --data to download them")
}

// readBIRD takes the publisher's list, or lines of objects with an id.
func readBIRD(path string, labels map[string]string) (items []Item, err error) {
	text, err := findBIRD(path)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimSpace(text)
	if !bytes.HasPrefix(text, []byte("[")) {
		text = fmt.Appendf(nil, "[%s]", bytes.ReplaceAll(text, []byte("\n"), []byte(",")))
	}
	var rows []struct {
		ID         *int   `json:"id"`
		QuestionID *int   `json:"question_id"`
		Question   string `json:"question"`
		Database   string `json:"db_id"`
	}
	if err := json.Unmarshal(text, &rows); err != nil || len(rows) == 0 {
		return nil, cmp.Or(err, errors.New("there are none"))
	}
	seen := map[int]bool{}
	for i, row := range rows {
		id := cmp.Or(row.QuestionID, row.ID)
		if id == nil || seen[*id] || row.Question == "" || labels[row.Database] == "" {
			return nil, fmt.Errorf("entry %d needs a question_id of its own, a question, "+
				"and the db_id of one of the 11 dev databases", i+1)
		}
		seen[*id] = true
		// The fewest escapes, whatever the file had, so that every copy has one digest.
		state := must(jsontext.AppendQuote(nil, row.Question))
		items = append(items, Item{ID: strconv.Itoa(*id), State: state, Labels: []*string{new(labels[row.Database])}})
	}
	return items, nil
}
