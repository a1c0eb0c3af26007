// Package dataset reads users' files: examples, questions and requests.
package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"gavel/internal/tree"
	"gavel/model"
)

// Options say how a file of examples is read.
type Options struct {
	// Question is the file that defines the question.
	Question string
	// TextColumn and LabelColumn, when empty, are found by their usual names.
	TextColumn, LabelColumn string
	// FirstLevel is "0" or "1": the number by which the labels mean a score's lowest level.
	// When it is empty, they must show that themselves.
	FirstLevel string
	// LabelsOptional accepts a file in which some rows, or all, have no label.
	LabelsOptional bool
}

// Example is one state. Label is nil where no answer is known to be right.
type Example struct {
	ID string
	// State is compact JSON.
	State json.RawMessage
	Label *string
}

// File is examples of one question.
type File struct {
	// Request lacks a state. Spelling is that request with the escapes of its file.
	Request  model.Value
	Spelling []byte
	Examples []Example
	// Note tells the user how the file was read.
	Note string
}

// row is one example of a user's file, before its label is matched.
type row struct {
	line  int
	state json.RawMessage
	blank bool
	label string
}

// sheet is what a reader found in a user's file.
type sheet struct {
	rows []row
	// text and label name the columns that were read.
	text, label string
	// titleLines counts the lines above the data that are not blank.
	titleLines int
	// words counts them by column. structured says that a state is an object or an array.
	words      map[string]int
	structured bool
}

// Read reads a CSV or JSONL file. If there is none, the error matches [os.ErrNotExist].
func Read(path string, options Options) (*File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	if options.Question == "" {
		return nil, fmt.Errorf("%s needs a question to ask of each row; add --question FILE", path)
	}
	file := &File{}
	question, err := file.readQuestion(options.Question)
	if err != nil {
		return nil, fmt.Errorf("--question: %v", err) //nolint:errorlint // Its absence is not the file's.
	}
	read := readCSV
	if isJSON(path, text) {
		read = readJSON
	}
	wanted := newColumns(options, question.ID)
	found, err := read(text, wanted)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	if len(found.rows) == 0 {
		return nil, fmt.Errorf("%s has no examples; add rows with a text and a label", path)
	}
	if options.TextColumn == "" && !found.structured {
		err = wanted.checkGuess(found)
	}
	if err == nil {
		question.firstLevel, err = question.findFirstLevel(found.rows, options.FirstLevel)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, r := range found.rows {
		label, err := r.check(question, options.LabelsOptional)
		if err != nil {
			return nil, fmt.Errorf("%s line %d: %w; correct or delete the row", path, r.line, err)
		}
		file.Examples = append(file.Examples, Example{ID: strconv.Itoa(i + 1), State: r.state, Label: label})
	}
	labels := fmt.Sprintf("labels from %q", found.label)
	if found.label == "" {
		labels = "no labels"
	}
	file.Note = fmt.Sprintf("%s: %d examples, text from %q and %s", filepath.Base(path), len(found.rows), found.text, labels)
	if question.firstLevel == 1 {
		file.Note += ", which count from 1"
	}
	if found.titleLines > 0 {
		file.Note += fmt.Sprintf(", below %d title line(s)", found.titleLines)
	}
	return file, nil
}

// textRow spells a text in one way, whatever file it came from.
func textRow(line int, text, label string) row {
	state, _ := json.Marshal(text) // Every string can be encoded.
	return row{line, state, strings.TrimSpace(text) == "", label}
}

func (r row) check(question Question, labelOptional bool) (*string, error) {
	switch unlabelled := strings.TrimSpace(r.label) == ""; {
	case r.blank:
		return nil, errors.New("the text is empty")
	case unlabelled && labelOptional:
		return nil, nil
	case unlabelled:
		return nil, errors.New("the label is empty")
	}
	label, err := question.Match(r.label)
	if err != nil {
		return nil, fmt.Errorf("the label %w", err)
	}
	return &label, nil
}

func isJSON(path, text string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".jsonl", ".ndjson", ".json":
		return true
	case ".csv", ".tsv":
		return false
	}
	return jsonStart.MatchString(strings.TrimSpace(text))
}

// readQuestion accepts a question, an object of one named question, or a whole
// request, whose other fields are then sent too.
func (f *File) readQuestion(path string) (Question, error) {
	text, err := readText(path)
	if err != nil {
		return Question{}, err
	}
	given, err := tree.ParseObject([]byte(text))
	if err != nil {
		return Question{}, fmt.Errorf("%s: %w; write one question as in a request", path, err)
	}
	var members []string
	spelt := spellings([]byte(text))
	for _, field := range given.Fields {
		if key, _ := json.Marshal(field.Key); field.Key != "state" || spelt["questions"] == nil {
			members = append(members, fmt.Sprintf("%s:%s", key, spelt[field.Key]))
		}
	}
	request := "{" + strings.Join(members, ",") + "}"
	if spelt["questions"] == nil {
		if len(given.Fields) != 1 || given.Fields[0].Value.Kind != model.Object {
			request = `{"answer":` + request + "}"
		}
		request = `{"questions":` + request + "}"
	}
	f.Spelling = []byte(request)
	f.Request, _ = model.ParseValue(f.Spelling) // Null is refused next.
	questions, err := Questions(f.Request)
	if err != nil {
		return Question{}, fmt.Errorf("%s: %w", path, err)
	}
	if len(questions) != 1 {
		return Question{}, fmt.Errorf("%s defines %d questions; keep the one that the labels answer", path, len(questions))
	}
	return questions[0], nil
}

// spellings has each field of a valid object as the text spelt it, less the spaces.
// A result file knows its questions by a digest of that.
func spellings(object []byte) (spelt map[string]json.RawMessage) {
	var compact bytes.Buffer
	_ = errors.Join(json.Compact(&compact, object), json.Unmarshal(compact.Bytes(), &spelt))
	return spelt
}
