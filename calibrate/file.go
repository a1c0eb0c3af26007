package calibrate

import (
	"bytes"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gavel/internal/replace"
	"gavel/internal/stats"
	"gavel/model"
)

const (
	formatName    = "gavel-calibration"
	formatVersion = 3
	maxFileBytes  = 1 << 20
)

// File is the temperatures and thresholds that were fitted for one checkpoint.
type File struct {
	stored stored
}

// stored is the format on disk.
type stored struct {
	header
	Checkpoint checkpoint `json:"checkpoint"`
	// Temperatures, by [model.Bucket], are for the questions that have no entry of their
	// own. Only earlier releases add to them. Both kinds apply on top of the checkpoint's.
	Temperatures map[string]float64 `json:"temperatures,omitempty"`
	// Questions came with version 2.
	Questions []fittedQuestion `json:"questions,omitempty"`
}

// fittedQuestion is one question's entry in a file.
type fittedQuestion struct {
	// ID is for people. Requests may call the question anything, and SHA256 is its [model.Question.Digest].
	ID          string  `json:"id"`
	SHA256      string  `json:"sha256"`
	Temperature float64 `json:"temperature"`
	// Threshold is the least top probability, after Temperature, that was right as often as Accuracy.
	Threshold *float64 `json:"threshold"`
	Accuracy  float64  `json:"accuracy"`
}

// find returns the index of a question's entry, or -1.
func (s *stored) find(digest string) int {
	return slices.IndexFunc(s.Questions, func(q fittedQuestion) bool { return q.SHA256 == digest })
}

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// Load reads a file that `gavel calibrate` wrote.
func Load(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name a file that `gavel calibrate` wrote", err)
	}
	defer file.Close()
	// Editors on Windows add a byte-order mark, or save as UTF-16.
	limited := io.LimitReader(file, maxFileBytes+1)
	text, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := &File{}
	if err := f.stored.decode(text); err != nil {
		return nil, fmt.Errorf("%s: %w; `gavel calibrate` writes a new one", path, err)
	}
	return f, nil
}

func (s *stored) decode(text []byte) error {
	if len(text) > maxFileBytes {
		return fmt.Errorf("this is over %d MiB, so it is no calibration file", maxFileBytes>>20)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("the file is empty")
	}
	err := json.Unmarshal(text, &s.header)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(text[:min(int(syntax.ByteOffset), len(text))], []byte("\n"))
		return fmt.Errorf("line %d is not valid JSON (%w)", line, syntax.Err)
	}
	if s.Format != formatName {
		return fmt.Errorf("this is no calibration file, since its format is not %q", formatName)
	}
	if s.Version > formatVersion {
		return fmt.Errorf("the file has version %d, and this gavel reads up to %d, so it needs a later gavel",
			s.Version, formatVersion)
	}
	err = json.Unmarshal(text, s, json.RejectUnknownMembers(true))
	semantic, isSemantic := errors.AsType[*json.SemanticError](err)
	switch {
	case isSemantic && errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("the field %.80q is unknown", semantic.JSONPointer)
	case isSemantic:
		return fmt.Errorf("the field %.80q holds the wrong kind of value", semantic.JSONPointer)
	case err != nil:
		return err
	}
	return s.check()
}

func (s *stored) check() error {
	const low, high = stats.MinTemperature, stats.MaxTemperature
	const badTemperature = "the temperature of %s is not a number from %v to %v"
	switch {
	case s.Version < 1:
		return errors.New("the version is missing")
	case s.Checkpoint.Revision == "" && s.Checkpoint.digest() == "":
		return errors.New("the checkpoint has neither a revision nor a fingerprint")
	case len(s.Temperatures)+len(s.Questions) == 0:
		return errors.New("there are no temperatures")
	}
	for i, q := range s.Questions {
		switch name := fmt.Sprintf("the question %.80q", q.ID); {
		case len(q.SHA256) != 2*sha256.Size:
			return fmt.Errorf("%s has no sha256", name)
		case q.Temperature < low || q.Temperature > high:
			return fmt.Errorf(badTemperature, name, low, high)
		case q.Threshold == nil || *q.Threshold < 0 || *q.Threshold > 1:
			return fmt.Errorf("the threshold of %s is not a number from 0 to 1", name)
		case s.find(q.SHA256) != i:
			return fmt.Errorf("%s is there twice", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Temperatures)) {
		if !model.IsBucket(name) {
			return fmt.Errorf("%.80q is not a type with :2, :3-5, :6-10 or :11+", name)
		}
		if temperature := s.Temperatures[name]; temperature < low || temperature > high {
			return fmt.Errorf(badTemperature, name, low, high)
		}
	}
	return nil
}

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
