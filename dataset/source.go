// Package dataset reads users' files of rows, questions and requests, and writes
// a file of rows back with columns added.
package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding"

	"gavel/model"
)

// Format is a kind of file.
type Format string

// The formats.
const (
	CSV     Format = "CSV"
	JSONL   Format = "JSONL"
	Parquet Format = "Parquet"
	XLSX    Format = "xlsx"
)

// FormatOf goes by a file's extension, and is empty for one that says nothing.
func FormatOf(path string) Format {
	return map[string]Format{
		".csv": CSV, ".tsv": CSV, ".jsonl": JSONL, ".ndjson": JSONL, ".json": JSONL, ".parquet": Parquet, ".xlsx": XLSX, ".xlsm": XLSX,
	}[strings.ToLower(filepath.Ext(path))]
}

// Source is an open file of rows. It may be read many times, and holds one row at a time.
type Source struct {
	// Name is the file's path, for messages.
	Name   string
	Format Format
	// Asks is nil if the rows carry their own questions.
	Asks *Asks

	options Options
	columns columns
	file    *os.File
	opened  os.FileInfo
	// spooled says that file is our own copy of a pipe.
	spooled  bool
	encoding encoding.Encoding
	book     *workbook
}

// Record is a row of a file, with no meaning given to its cells.
type Record struct {
	// Line is where it starts: a text's line, or a table's row.
	Line int
	// Cells is an object of the cells by their columns' names.
	Cells model.Value

	part part
	// text and end are the record as a text file spells it, and its line's end.
	text, end string
	// delimiter is a CSV file's, and width counts a row's cells, the empty ones at its end included.
	delimiter rune
	width     int
	native    parquet.Row
}

// part is what a record is to its file.
type part int

const (
	dataPart part = iota
	headerPart
	titlePart
	// fillerPart is all else that a text file must get back: blank lines, comments, an array's brackets.
	fillerPart
)

// Open opens a file, or standard input for "-". If there is none, the error matches [os.ErrNotExist].
func Open(path string, options Options) (*Source, error) {
	s := &Source{Name: path, options: options}
	err := s.openFile(path)
	if err == nil {
		err = s.prepare(path)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Source) openFile(path string) (err error) {
	pipe := s.options.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if s.opened, err = file.Stat(); err == nil && s.opened.Mode().IsRegular() {
			s.file = file
			return nil
		}
		defer file.Close()
		pipe = file
	} else if s.Name = "standard input"; pipe == nil {
		pipe = os.Stdin
	}
	// A file is checked whole before its first row is asked about, so a pipe is kept on disk.
	if s.file, err = os.CreateTemp("", "gavel-input-"); err != nil {
		return err
	}
	s.spooled = true
	if _, err = io.Copy(s.file, pipe); err != nil {
		return err
	}
	s.opened, err = s.file.Stat()
	return err
}

func (s *Source) prepare(path string) (err error) {
	if s.options.Question != "" {
		flag, read := "--questions", readAsks
		if s.options.IsSchema {
			flag, read = "--schema", readSchema
		}
		if s.Asks, err = read(s.options.Question); err != nil {
			return fmt.Errorf("%s: %v", flag, err) //nolint:errorlint // Its absence is not the file's.
		}
	}
	if s.columns, err = newColumns(s.options, s.Asks); err != nil {
		return err
	}
	start, err := io.ReadAll(io.LimitReader(s.bytes(), 4))
	if err != nil {
		return err
	}
	switch named := FormatOf(path); {
	case string(start) == "PK\x03\x04":
		s.Format = XLSX
	case string(start) == "PAR1" && named != CSV:
		s.Format = Parquet
	case string(start) == "\xD0\xCF\x11\xE0":
		return fmt.Errorf("%s is an old workbook, or has a password; save it as xlsx with none", s.Name)
	case bytes.HasPrefix(start, []byte("\x1F\x8B")):
		return fmt.Errorf("%s is compressed; unpack it, or pipe it in and name the file -", s.Name)
	default:
		if s.encoding, err = encodingOf(start, s.options.Encoding); err != nil {
			return err
		}
		if s.Format = named; named != CSV && named != JSONL {
			s.Format = textFormat(s.text())
		}
	}
	switch {
	case s.options.Encoding != "" && s.encoding == nil:
		return fmt.Errorf("--encoding is for a text file, and %s is %s; drop it", s.Name, s.Format)
	case s.options.Sheet != "" && s.Format != XLSX:
		return fmt.Errorf("--sheet is for a workbook, and %s is %s; drop it", s.Name, s.Format)
	case s.Format == XLSX:
		s.book, err = s.openWorkbook()
	}
	if s.spooled {
		// The open file outlives its name, so not even a kill leaves the user's text behind.
		s.spooled = os.Remove(s.file.Name()) != nil
	}
	return err
}

// Close frees the file.
func (s *Source) Close() (err error) {
	if s.book != nil {
		err = s.book.Close()
	}
	if s.file != nil {
		err = errors.Join(err, s.file.Close())
	}
	if s.spooled {
		err = errors.Join(err, os.Remove(s.file.Name()))
	}
	return err
}

func (s *Source) bytes() *io.SectionReader { return io.NewSectionReader(s.file, 0, s.opened.Size()) }

// Records returns the rows below the header. The first error ends them.
func (s *Source) Records() iter.Seq2[Record, error] {
	return until(func(yield func(Record) error) error {
		return s.scan(func(r Record) error {
			if r.part != dataPart {
				return nil
			}
			return yield(r)
		})
	})
}

// scan visits every part of the file in order.
func (s *Source) scan(visit func(Record) error) error {
	read := map[Format]func(func(Record) error) error{CSV: s.scanCSV, JSONL: s.scanJSON, Parquet: s.scanParquet, XLSX: s.scanSheet}
	if err := read[s.Format](visit); err != nil {
		return err
	}
	if now, err := s.file.Stat(); err != nil || now.Size() != s.opened.Size() || !now.ModTime().Equal(s.opened.ModTime()) {
		return fmt.Errorf("%s changed while it was being read; work on a copy", s.Name)
	}
	return nil
}

// At names a place in the file.
func (s *Source) At(line int) string {
	if s.encoding == nil {
		return fmt.Sprintf("%s row %d", s.Name, line)
	}
	return fmt.Sprintf("%s line %d", s.Name, line)
}

func (s *Source) fault(line int, err error) error { return fmt.Errorf("%s: %w", s.At(line), err) }

var errEnough = errors.New("the caller has read enough")

// until turns a walk that an error ends into a sequence that ends with that error.
func until[T any](walk func(yield func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := walk(func(item T) error {
			if !yield(item, nil) {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(*new(T), err)
		}
	}
}
