package dataset

import (
	"bufio"
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gavel/model"
)

// peekBytes is how much of a text is looked at to tell its format, or a title from a row.
const peekBytes = 64 << 10

var (
	jsonStart = regexp.MustCompile("^(\\s|\uFEFF|(#|```)[^\r\n]*[\r\n])*(\\[\\s*)?\\{")
	// rowStart also matches a damaged object, so that it cannot pass for a title.
	rowStart = regexp.MustCompile(`^(\[\s*)?\{|^[^\r\n]*"\s*:[^\r\n]*\}`)
)

func textFormat(text io.Reader) Format {
	start, _ := io.ReadAll(io.LimitReader(text, peekBytes)) // A fault shows when the rows are read.
	if jsonStart.Match(start) {
		return JSONL
	}
	return CSV
}

// scanJSON reads objects one after another, on one line each or not, and in an array or not.
func (s *Source) scanJSON(visit func(Record) error) error {
	openArrays, lastLine := 0, 0
	err := s.splitJSON(&jsonSplitter{}, func(r Record) error {
		lastLine = r.Line
		if err := s.checkText(r.text); err != nil {
			return s.fault(r.Line, err)
		}
		if r.part == fillerPart && strings.Trim(r.text, jsonFiller) == "" {
			openArrays += strings.Count(r.text, "[") - strings.Count(r.text, "]")
		}
		if r.part == titlePart {
			openArrays = 0 // The bracket was the title's.
		}
		if r.part != dataPart {
			return visit(r)
		}
		cells, err := parseRow(r.text)
		if err != nil {
			return s.fault(r.Line, err)
		}
		r.cells = cells
		return visit(r)
	})
	if err == nil && openArrays > 0 {
		return s.fault(lastLine, errors.New("the array does not end; check that the file was copied whole"))
	}
	return err
}

// splitJSON visits the pieces of a text, unparsed.
func (s *Source) splitJSON(splitter *jsonSplitter, visit func(Record) error) error {
	scanner := bufio.NewScanner(s.text())
	scanner.Buffer(make([]byte, 2*peekBytes), maxRowBytes)
	scanner.Split(splitter.next)
	line := 1
	for scanner.Scan() {
		r := Record{Line: line, part: splitter.part, text: scanner.Text()}
		if err := visit(r); err != nil {
			return err
		}
		line += strings.Count(lineEnds.Replace(r.text), "\n")
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return s.fault(line, errLongRow)
	}
	return scanner.Err()
}

func parseRow(text string) ([]cell, error) {
	if text[0] != '{' {
		return nil, errors.New("not a JSON object; correct or delete the row")
	}
	cells, err := members(text)
	if errors.Is(err, errWideRow) {
		return nil, err
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return nil, fmt.Errorf("the key %q occurs twice; correct or delete the row", syntax.JSONPointer.LastToken())
		}
		err = syntax.Err
	}
	if err != nil {
		return nil, fmt.Errorf("the row is not JSON (%w); correct or delete it", err)
	}
	return cells, nil
}

var jsonKinds = map[jsontext.Kind]model.Kind{
	't': model.Bool, 'f': model.Bool, '0': model.Number, '"': model.String, '[': model.Array, '{': model.Object,
}

// members checks the JSON of an object or an array, and returns its top level. An item's name is its index.
func members(text string, options ...jsontext.Options) ([]cell, error) {
	decoder := jsontext.NewDecoder(bytes.NewBufferString(text), options...)
	opening, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	isObject := opening.Kind() == '{'
	var cells []cell
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		if len(cells) == maxRowCells {
			return nil, errWideRow
		}
		c := cell{name: strconv.Itoa(len(cells))}
		if isObject {
			key, err := decoder.ReadToken()
			if err != nil {
				return nil, err
			}
			c.name = key.String()
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		c.kind = jsonKinds[value.Kind()]
		if c.kind == model.String {
			unquoted, _ := jsontext.AppendUnquote(nil, value) // The decoder has checked it.
			c.text = string(unquoted)
		} else if c.kind != model.Null {
			end := int(decoder.InputOffset())
			c.text = text[end-len(value) : end]
		}
		cells = append(cells, c)
	}
	_, err = decoder.ReadToken()
	return cells, err
}

// jsonFiller is what may lie between two rows.
const jsonFiller = " \t\r\n,[]" + byteOrderMark + endOfFile

// jsonSplitter cuts a text into rows and what lies between them, and says which the last piece was.
type jsonSplitter struct {
	// isLog says that a row may be cut anywhere, so that a brace which starts a line starts the next.
	isLog bool

	part    part
	started bool
}

func (j *jsonSplitter) next(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 || !atEOF && len(data) < peekBytes {
		return 0, nil, nil
	}
	n := j.measure(data)
	if !atEOF && (n < 0 || n == len(data)) {
		return 0, nil, nil
	}
	if n < 0 {
		n = len(data)
	}
	return n, data[:n], nil
}

// measure returns the length of the piece that starts data, or -1 if it goes on.
func (j *jsonSplitter) measure(data []byte) int {
	if data[0] == '{' {
		j.part, j.started = dataPart, true
		return j.objectEnd(data)
	}
	j.part = fillerPart
	if filler := len(data) - len(bytes.TrimLeft(data, jsonFiller)); filler > 0 {
		return filler
	}
	lineEnd := bytes.IndexAny(data, "\r\n")
	switch {
	case data[0] == '#' || bytes.HasPrefix(data, []byte("```")):
	case j.started || looksLikeRow(data):
		j.part = dataPart
	default:
		j.part = titlePart
	}
	return lineEnd
}

// looksLikeRow also finds a value that is no object, whose opening bracket was taken for filler.
func looksLikeRow(data []byte) bool {
	data = data[:min(len(data), peekBytes)]
	line, _, _ := bytes.Cut(data, []byte("\n"))
	items := "[" + strings.TrimRight(string(line), jsonFiller) + "]"
	return rowStart.Match(data) || json.Valid([]byte(items))
}

// objectEnd returns the length of the object that starts data, or -1 if it goes on.
// A string that its line does not close ends it, and the parser then says why.
func (j *jsonSplitter) objectEnd(data []byte) int {
	depth, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; c {
		case '"':
			inString = !inString
		case '\\':
			if inString && !bytes.HasPrefix(data[i+1:], []byte("\n")) {
				i++
			}
		case '\n', '\r':
			if inString || j.isLog && bytes.HasPrefix(data[i:], []byte("\n{")) {
				return i
			}
		case '{':
			if !inString {
				depth++
			}
		case '}':
			if !inString {
				depth--
			}
			if depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}
