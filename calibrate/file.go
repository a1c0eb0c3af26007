package calibrate

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"gavel/model"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	switch {
	case s.Version < 1:
		return errors.New("the version is missing")
	case s.Checkpoint.Revision == "" && s.Checkpoint.digest() == "":
		return errors.New("the checkpoint has neither a revision nor a fingerprint")
	case len(s.Temperatures)+len(s.Questions) == 0:
		return errors.New("there are no temperatures")
	}
	for i, q := range s.Questions {
		if err := q.check(); err != nil {
			return err
		}
		if s.find(q.SHA256) != i {
			return fmt.Errorf("the question %.80q is there twice", q.ID)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Temperatures)) {
		if !model.IsBucket(name) {
			return fmt.Errorf("%.80q is not a type with :2, :3-5, :6-10 or :11+", name)
		}
		if err := checkTemperature(name, s.Temperatures[name]); err != nil {
			return err
		}
	}
	return nil
}
