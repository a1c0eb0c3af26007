package calibrate

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"gavel/internal/replace"
)

func (s *stored) encode() ([]byte, error) {
	text, err := json.Marshal(s, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	return append(text, '\n'), err
}

// save leaves path as it was, or complete.
func (s *stored) save(path string) error {
	text, err := s.encode()
	if err != nil {
		return err
	}
	if len(text) > maxFileBytes {
		return fmt.Errorf("%s would be over %d MiB, which no gavel reads; choose another --out, or fit fewer questions",
			path, maxFileBytes>>20)
	}
	return writeFile(path, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}

// checkWritable begins to write path, and gives up.
func checkWritable(path string) error {
	begun := errors.New("begun")
	err := writeFile(path, func(io.Writer) error { return begun })
	if errors.Is(err, begun) {
		return nil
	}
	return err
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := replace.Begin(path)
	if err == nil {
		err = file.Write(0o644, write)
	}
	if err == nil {
		return nil
	}
	// The name of the draft would only confuse.
	if ofDraft, ok := errors.AsType[*fs.PathError](err); ok {
		err = ofDraft.Err
	}
	return fmt.Errorf("cannot write %s: %w; choose another --out", path, err)
}
