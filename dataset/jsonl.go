package dataset

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"gavel/model/tree"
)

// peekBytes is how much of a text is looked at to tell its format, or a title from a row.
const peekBytes = 64 << 10

var (
	jsonStart = regexp.MustCompile("^(\\s|\uFEFF|(#|```)[^\r\n]*[\r\n])*(\\[\\s*)?\\{")
	// rowStart also matches a damaged object, so that it cannot pass for a title.
	rowStart = regexp.MustCompile(`^(\[\s*)?\{|^[^\r\n]*"\s*:[^\r\n]*\}`)
)

func textFormat(text io.Reader) Format {
	if start, _ := io.ReadAll(io.LimitReader(text, peekBytes)); jsonStart.Match(start) { // A fault shows when the rows are read.
		return JSONL
	}
	return CSV
}

// scanJSON reads objects one after another, on one line each or not, and in an
// array or not.
func (s *Source) scanJSON(visit func(Record) error) error {
	scanner, split := bufio.NewScanner(s.text()), jsonSplitter{}
	scanner.Buffer(make([]byte, 2*peekBytes), maxRowBytes)
	scanner.Split(split.next)
	line := 1
	for scanner.Scan() {
		r := Record{Line: line, part: split.part, text: scanner.Text()}
		err := s.checkText(r.text)
		if err == nil && r.part == dataPart {
			if r.Cells, err = tree.ParseObject(scanner.Bytes()); err != nil {
				err = rowFault(scanner.Bytes(), err)
			}
		}
		if err != nil {
			return s.fault(line, err)
		}
		if err := visit(r); err != nil {
			return err
		}
		line += strings.Count(r.text, "\n") + strings.Count(r.text, "\r") - strings.Count(r.text, "\r\n") - strings.Count(r.text, "\r\r\n")
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return s.fault(line, errLongRow)
	}
	return scanner.Err()
}

func rowFault(row []byte, refusal error) error {
	if err := json.NewDecoder(bytes.NewReader(row)).Decode(new(json.RawMessage)); err != nil {
		return fmt.Errorf("the row is not JSON (%w); correct or delete it", err)
	}
	if row[0] != '{' {
		refusal = errors.New("not a JSON object")
	}
	return fmt.Errorf("%w; correct or delete the row", refusal)
}

// jsonSplitter cuts a text into rows and what lies between them, and says which the last piece was.
type jsonSplitter struct {
	part    part
	started bool
}

func (j *jsonSplitter) next(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 || !atEOF && len(data) < peekBytes {
		return 0, nil, nil
	}
	n := len(data) - len(bytes.TrimLeft(data, " \t\r\n,[]"+byteOrderMark+endOfFile))
	switch {
	case n > 0:
		j.part = fillerPart
	case data[0] == '#' || bytes.HasPrefix(data, []byte("```")):
		j.part, n = fillerPart, bytes.IndexAny(data, "\r\n")
	case data[0] == '{':
		j.part, j.started, n = dataPart, true, objectEnd(data)
	case !j.started && !rowStart.Match(data[:min(len(data), peekBytes)]):
		j.part, n = titlePart, bytes.IndexAny(data, "\r\n")
	default:
		j.part, n = dataPart, bytes.IndexAny(data, "\r\n")
	}
	if (n < 0 || n == len(data)) && !atEOF {
		return 0, nil, nil
	} else if n < 0 {
		n = len(data)
	}
	return n, data[:n], nil
}

// objectEnd returns the length of the object that starts data, or -1 if it goes on.
// A string that its line does not close ends it, and the parser then says why.
func objectEnd(data []byte) int {
	depth, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString && (c == '\n' || c == '\r'):
			return i
		case !inString && c == '{':
			depth++
		case !inString && c == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}
