package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// line is one of a text file's, as it was spelt.
type line struct{ text, end string }

// clean drops the marks that concatenated files have inside.
func (l line) clean() string { return strings.TrimLeft(l.text, byteOrderMark) }

// lines reads a text by any of its line ends. As an [io.Reader] it hands over one
// line at a time, ending in "\n", so that a parser never reads past its record.
type lines struct {
	source  *Source
	scanner *bufio.Scanner
	// ahead have been looked at, and number counts those taken.
	ahead  []line
	number int
	err    error

	// taken is what Read has handed over since it was last reset, and unread the rest of its line.
	taken  strings.Builder
	last   line
	unread string
}

func (s *Source) lines() *lines {
	scanner := bufio.NewScanner(s.text())
	scanner.Buffer(make([]byte, 64<<10), maxRowBytes)
	scanner.Split(splitLines)
	return &lines{source: s, scanner: scanner}
}

func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	at := bytes.IndexAny(data, "\r\n")
	switch {
	case len(data) == 0, !atEOF && (at < 0 || len(data) < at+3):
		return 0, nil, nil
	case at < 0:
		return len(data), data, nil
	case bytes.HasPrefix(data[at:], []byte("\r\r\n")):
		at += 2
	case bytes.HasPrefix(data[at:], []byte("\r\n")):
		at++
	}
	return at + 1, data[:at+1], nil
}

// peek returns the next n lines, or as many as come before the end or a fault.
func (l *lines) peek(n int) []line {
	for len(l.ahead) < n && l.err == nil {
		found, err := l.scanner.Scan(), l.scanner.Err()
		whole := l.scanner.Text()
		if errors.Is(err, bufio.ErrTooLong) {
			err = errLongRow
		} else if err == nil {
			err = l.source.checkText(whole)
		}
		switch {
		case err != nil:
			l.err = l.source.fault(l.number+len(l.ahead)+1, err)
		case !found:
			l.err = io.EOF
		default:
			text := strings.TrimRight(strings.TrimSuffix(whole, endOfFile), "\r\n")
			l.ahead = append(l.ahead, line{text, whole[len(text):]})
		}
	}
	return l.ahead[:min(n, len(l.ahead))]
}

func (l *lines) next() (line, error) {
	if len(l.peek(1)) == 0 {
		return line{}, l.err
	}
	next := l.ahead[0]
	l.ahead, l.number = l.ahead[1:], l.number+1
	return next, nil
}

func (l *lines) Read(p []byte) (n int, err error) {
	if l.unread == "" {
		if l.taken.Len() > maxRowBytes {
			return 0, errLongRow
		}
		next, err := l.next()
		if err != nil {
			return 0, err
		}
		l.taken.WriteString(next.text + next.end)
		l.last, l.unread = next, next.clean()+"\n"
	}
	n = copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}
