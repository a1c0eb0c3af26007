package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

const (
	byteOrderMark = "\uFEFF"
	// endOfFile is the Ctrl-Z with which DOS tools end one.
	endOfFile = "\x1A"
)

// encodingOf lets a byte-order mark outrank the name, as browsers do. The mark
// stays in the text, so that it is written back.
func encodingOf(start []byte, name string) (encoding.Encoding, error) {
	named, err := htmlindex.Get(name)
	switch {
	case name != "" && (err != nil || named == encoding.Replacement):
		return nil, fmt.Errorf("--encoding: %q is no encoding's name; "+
			"use one such as windows-1252, iso-8859-2, shift_jis, gbk or utf-16le", name)
	case bytes.HasPrefix(start, []byte("\xFF\xFE")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	case bytes.HasPrefix(start, []byte("\xFE\xFF")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), nil
	case name == "" || named == unicode.UTF8 || bytes.HasPrefix(start, []byte(byteOrderMark)):
		return encoding.Nop, nil // Unlike the decoder of UTF-8, it hides no fault.
	}
	return named, nil
}

func (s *Source) text() io.Reader { return filling{s.encoding.NewDecoder().Reader(s.bytes())} }

// filling reads as much as it is asked for. A scanner searches its whole buffer
// after each read, and a decoder gives a few kilobytes at a time.
type filling struct{ io.Reader }

func (f filling) Read(p []byte) (int, error) {
	n, err := io.ReadFull(f.Reader, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return n, err
}

// checkText refuses what the file's encoding could not have written.
func (s *Source) checkText(text string) error {
	if s.options.Encoding != "" && s.encoding != encoding.Nop && strings.Contains(text, "\uFFFD") {
		return fmt.Errorf("the text is not %s; correct --encoding", s.options.Encoding)
	}
	return checkUTF8(text, "name its encoding, as in --encoding windows-1252 or utf-16le, or save it as UTF-8")
}

func checkUTF8(text, remedy string) error {
	if strings.Contains(text, "\x00") {
		return errors.New("there is a NUL byte, as in UTF-16 or a binary file; remove it, or " + remedy)
	}
	if !utf8.ValidString(text) {
		return errors.New("the text is not UTF-8; " + remedy)
	}
	return nil
}
