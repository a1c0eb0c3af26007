package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"strings"
)

// line is one of a text file's, as it is written there.
type line struct{ text, end string }

// clean drops the marks that concatenated files have inside.
func (l line) clean() string { return strings.TrimLeft(l.text, byteOrderMark) }

// lines reads a text by any of its line ends, as far ahead as it is asked to look.
type lines struct {
	source  *Source
	scanner *bufio.Scanner
	// ahead have been looked at, and taken counts those before them.
	ahead []line
	taken int
	// err is the fault that ended the text early.
	err error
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

// peek returns the line that lies i ahead, unless the end or a fault comes first.
func (l *lines) peek(i int) (line, bool) {
	for len(l.ahead) <= i {
		if !l.scan() {
			return line{}, false
		}
	}
	return l.ahead[i], true
}

func (l *lines) scan() bool {
	if l.err != nil {
		return false
	}
	found := l.scanner.Scan()
	whole, err := l.scanner.Text(), l.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		err = errLongRow
	}
	if err == nil {
		err = l.source.checkText(whole)
	}
	if err != nil {
		l.err = l.source.fault(l.taken+len(l.ahead)+1, err)
		return false
	}
	if found {
		text := strings.TrimRight(strings.TrimSuffix(whole, endOfFile), "\r\n")
		l.ahead = append(l.ahead, line{text, whole[len(text):]})
	}
	return found
}

// take joins the next n lines, which have been looked at, into one.
func (l *lines) take(n int) line {
	joined := l.ahead[n-1]
	if n > 1 {
		var text strings.Builder
		for _, above := range l.ahead[:n-1] {
			text.WriteString(above.text + above.end)
		}
		joined.text = text.String() + joined.text
	}
	l.ahead = l.ahead[n:]
	l.taken += n
	return joined
}
