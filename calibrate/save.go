package calibrate

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// save leaves path as it was, or complete.
func (s *stored) save(path string) error {
	text, err := json.Marshal(s, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return withDraft(path, func(draft *os.File, target string) error {
		mode := fs.FileMode(0o644)
		if old, err := os.Stat(target); err == nil {
			mode = old.Mode().Perm()
		}
		_, err := draft.Write(append(text, '\n'))
		if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
			return err
		}
		return os.Rename(draft.Name(), target)
	})
}

func checkWritable(path string) error {
	return withDraft(path, func(*os.File, string) error { return nil })
}

// withDraft lends use a temporary file beside the file that path leads to.
func withDraft(path string, use func(draft *os.File, target string) error) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	draft, err := os.CreateTemp(filepath.Dir(target), ".calibration-*")
	if err == nil {
		defer os.Remove(draft.Name())
		defer draft.Close()
		err = use(draft, target)
	}
	if ofDraft, ok := errors.AsType[*fs.PathError](err); ok {
		err = ofDraft.Err
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w; choose another --out", path, err)
	}
	return nil
}
