// Package dataset reads users' tables, logs and questions, and writes a table back with columns added.
//
// A format is a function that scans a file into records (csv.go, jsonl.go, parquet.go, xlsx.go) and
// one that writes it (write_*.go). rows.go finds each record's state and questions, and labels.go its labels.
package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"

	"gavel/internal/osfile"
	"gavel/internal/tempfile"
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

var formats = map[string]Format{
	".csv": CSV, ".tsv": CSV,
	".jsonl": JSONL, ".ndjson": JSONL, ".json": JSONL,
	".parquet": Parquet,
	".xlsx":    XLSX, ".xlsm": XLSX,
}

// FormatOf goes by a file's extension, and is empty for one that says nothing.
func FormatOf(path string) Format { return formats[extension(path)] }

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// Source is an open file of rows. It may be read many times, and holds one row at a time.
type Source struct {
	// Name is the file's path, for messages.
	Name   string
	Format Format
	// QuestionSet is nil if the rows carry their own questions.
	QuestionSet *QuestionSet

	options  Options
	columns  columns
	file     *os.File
	opened   os.FileInfo
	encoding encoding.Encoding
	book     *workbook
}

// Open opens a file, or standard input for "-". If there is none, the error matches [os.ErrNotExist].
func Open(ctx context.Context, path string, options Options) (*Source, error) {
	s := &Source{Name: path, options: options}
	// Nothing interrupts the opening or the reading of a pipe, so they are left behind if ctx ends.
	done := make(chan error, 1)
	go func() { done <- s.open(path) }()
	select {
	case err := <-done:
		if err != nil {
			_ = s.Close()
			return nil, err
		}
		return s, nil
	case <-ctx.Done():
		go func() {
			<-done //nolint:errcheck // No one waits for it any more.
			_ = s.Close()
		}()
		return nil, ctx.Err()
	}
}

func (s *Source) open(path string) (err error) {
	if err := s.openFile(path); err != nil {
		return err
	}
	s.opened, err = s.file.Stat()
	if err != nil {
		return err
	}
	s.QuestionSet, err = s.options.readQuestions()
	if err != nil {
		return err
	}
	s.columns, err = newColumns(s.options, s.QuestionSet)
	if err != nil {
		return err
	}
	if err := s.findFormat(); err != nil {
		return err
	}
	if s.Format == XLSX {
		s.book, err = s.openWorkbook()
	}
	return err
}

func (s *Source) openFile(path string) error {
	if path == "-" {
		s.Name = "standard input"
		if s.options.Stdin == nil {
			return s.spool(os.Stdin)
		}
		return s.spool(s.options.Stdin)
	}
	file, err := osfile.Open(path)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		s.file = file
		return nil
	}
	defer file.Close()
	return s.spool(file)
}

// spool keeps a pipe on disk, because a file is checked whole before its first row is asked about.
func (s *Source) spool(pipe io.Reader) (err error) {
	s.file, err = tempfile.Unlinked("")
	if err != nil {
		return err
	}
	if _, err := io.Copy(s.file, pipe); err != nil {
		return fmt.Errorf("copying %s to a temporary file: %w", s.Name, err)
	}
	return nil
}

// findFormat trusts a file's first bytes over its name.
func (s *Source) findFormat() error {
	start, err := io.ReadAll(io.LimitReader(s.bytes(), 4))
	if err != nil {
		return err
	}
	s.Format = FormatOf(s.Name)
	switch {
	case string(start) == zipMagic:
		s.Format = XLSX
	case string(start) == parquetMagic && s.Format != CSV:
		s.Format = Parquet
	case string(start) == oleMagic:
		return fmt.Errorf("%s is an old workbook, or has a password; save it as xlsx with none", s.Name)
	case bytes.HasPrefix(start, []byte(gzipMagic)):
		return fmt.Errorf("%s is compressed; unpack it, or pipe it in and name the file -", s.Name)
	default:
		s.encoding, err = encodingOf(start, s.options.Encoding)
		if err != nil {
			return err
		}
		if s.Format != CSV && s.Format != JSONL {
			s.Format = textFormat(s.text())
		}
	}
	return nil
}

// The bytes that start a file of each kind.
const (
	zipMagic     = "PK\x03\x04"
	parquetMagic = "PAR1"
	oleMagic     = "\xD0\xCF\x11\xE0"
	gzipMagic    = "\x1F\x8B"
)

// Close frees the file.
func (s *Source) Close() error { return s.file.Close() }

func (s *Source) bytes() *io.SectionReader { return io.NewSectionReader(s.file, 0, s.opened.Size()) }

// errStop ends a scan whose caller has read enough.
var errStop = errors.New("the caller has read enough")

// Records returns the rows below the header. The first error ends them.
func (s *Source) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		err := s.scan(func(r Record) error {
			if r.part != dataPart {
				return nil
			}
			r.Cells.Kind = model.Object
			for _, c := range r.cells {
				if c.unknown != nil {
					return s.fault(r.Line, c.unknown)
				}
				r.Cells.Fields = append(r.Cells.Fields, model.Field{Key: c.name, Value: c.shown()})
			}
			if !yield(r, nil) {
				return errStop
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(Record{}, err)
		}
	}
}

// scan visits every part of a table in order.
func (s *Source) scan(visit func(Record) error) error {
	if err := s.options.checkFor(s); err != nil {
		return err
	}
	scanners := map[Format]func(func(Record) error) error{
		CSV: s.scanCSV, JSONL: s.scanJSON, Parquet: s.scanParquet, XLSX: s.scanSheet,
	}
	if err := scanners[s.Format](visit); err != nil {
		return err
	}
	now, err := s.file.Stat()
	if err != nil || now.Size() != s.opened.Size() || !now.ModTime().Equal(s.opened.ModTime()) {
		return s.changed()
	}
	return nil
}

func (s *Source) changed() error {
	return fmt.Errorf("%s changed while it was being read; work on a copy", s.Name)
}

// At names a place in the file.
func (s *Source) At(line int) string {
	if s.encoding == nil {
		return fmt.Sprintf("%s row %d", s.Name, line)
	}
	return fmt.Sprintf("%s line %d", s.Name, line)
}

func (s *Source) fault(line int, err error) error { return fmt.Errorf("%s: %w", s.At(line), err) }
