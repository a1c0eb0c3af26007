package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"gavel/bench/internal/jsonobject"
)

const maxFileBytes = 256 << 20

// row is one example of a user's file, before its label is matched.
type row struct {
	line  int
	state json.RawMessage
	label string
}

// sheet is what a reader found in a user's file.
type sheet struct {
	rows []row
	// text and label name the columns that were read.
	text, label string
	// titleLines counts the lines above the data that are not blank.
	titleLines int
}

func openFile(path string, options Options) (*Workload, error) {
	text, err := readText(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no workload or file %q; use routing, bird, bird-243, short, route, multi, cells, mixed or the path of a CSV or JSONL file", path)
	}
	if err != nil {
		return nil, err
	}
	if options.Question == "" {
		return nil, fmt.Errorf("%s needs a question to ask of each row; add --question FILE", path)
	}
	request, question, err := readQuestion(options.Question)
	if err != nil {
		return nil, err
	}
	read := readCSV
	if isJSON(path, text) {
		read = readJSON
	}
	found, err := read(text, newColumns(options, question.ID))
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	if len(found.rows) == 0 {
		return nil, fmt.Errorf("%s has no examples; add rows with a text and a label", path)
	}
	w := &Workload{Name: filepath.Base(path), Request: request, Size: len(found.rows)}
	for i, r := range found.rows {
		label, err := r.check(question, options.LabelsOptional)
		if err != nil {
			return nil, fmt.Errorf("%s line %d: %w; correct or delete the row", path, r.line, err)
		}
		w.pool = append(w.pool, Item{ID: strconv.Itoa(i + 1), State: r.state, Label: label})
	}
	note := fmt.Sprintf("%s: %d examples, text from %q and labels from %q", w.Name, w.Size, found.text, found.label)
	if found.label == "" {
		note = fmt.Sprintf("%s: %d examples, text from %q and no labels", w.Name, w.Size, found.text)
	}
	if found.titleLines > 0 {
		note += fmt.Sprintf(", below %d title line(s)", found.titleLines)
	}
	w.Notes = []string{note}
	return w, nil
}

func (r row) check(question Question, labelOptional bool) (*string, error) {
	switch unlabelled := strings.TrimSpace(r.label) == ""; {
	case strings.TrimSpace(jsonobject.Text(r.state)) == "":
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
func readQuestion(path string) (jsonobject.Object, Question, error) {
	text, err := readText(path)
	if err != nil {
		return nil, Question{}, err
	}
	request, err := jsonobject.Parse([]byte(text))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, Question{}, fmt.Errorf("%s line %d: %w; correct the JSON", path, lineAt(text, int(syntax.Offset)), err)
	}
	if err != nil {
		return nil, Question{}, fmt.Errorf("%s: %w; write one question as in a request", path, err)
	}
	if request.Get("questions") == nil {
		if len(request) != 1 || request[0].Value[0] != '{' {
			request = jsonobject.Object{}.With("answer", request.JSON())
		}
		request = jsonobject.Object{}.With("questions", request.JSON())
	}
	questions, err := parseQuestions(request)
	if err != nil {
		return nil, Question{}, fmt.Errorf("%s: %w", path, err)
	}
	if len(questions) != 1 {
		return nil, Question{}, fmt.Errorf("%s defines %d questions; keep the one that the labels answer", path, len(questions))
	}
	return request, questions[0], nil
}

// readText returns a file as UTF-8 with "\n" line ends and no byte-order mark.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	switch {
	case len(raw) > maxFileBytes:
		return "", fmt.Errorf("%s is over %d MiB; save a sample of it", path, maxFileBytes>>20)
	case bytes.HasPrefix(raw, []byte("PK\x03\x04")), bytes.HasPrefix(raw, []byte("\xD0\xCF\x11\xE0")):
		return "", fmt.Errorf("%s is a workbook or an archive; save it as CSV UTF-8", path)
	case bytes.HasPrefix(raw, []byte("\xFF\xFE")), bytes.HasPrefix(raw, []byte("\xFE\xFF")):
		if raw, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(raw); err != nil {
			return "", fmt.Errorf("%s: %w; save it as UTF-8", path, err)
		}
	}
	// DOS tools end a file with Ctrl-Z, and concatenated files have marks inside.
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(strings.TrimSuffix(string(raw), "\x1A"))
	text = strings.ReplaceAll(strings.TrimLeft(text, "\uFEFF"), "\n\uFEFF", "\n")
	number := 0
	for line := range strings.Lines(text) {
		number++
		if strings.Contains(line, "\x00") {
			return "", fmt.Errorf("%s line %d: there is a NUL byte, as in UTF-16 or a binary file; remove it, or save the file as UTF-8", path, number)
		}
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("%s line %d: the text is not UTF-8, and its encoding cannot be told; save it as UTF-8", path, number)
		}
	}
	if fenced := codeFence.FindStringSubmatch(text); fenced != nil {
		text = fenced[1] + fenced[2]
	}
	return text, nil
}

// codeFence matches a file that was pasted from Markdown. Its groups keep the
// lines' numbers.
var codeFence = regexp.MustCompile("(?s)^(\\s*)```\\w*(\n.*\n)```\\s*$")

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:max(0, min(offset, len(text)))], "\n")
}
