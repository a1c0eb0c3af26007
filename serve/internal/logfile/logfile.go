// Package logfile appends lines to a file that only its owner can read, without
// ever waiting for the disk.
package logfile

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"gavel/internal/osfile"
	"gavel/internal/spool"
)

// waitingBytes is how far the disk may fall behind before lines are dropped.
const waitingBytes = 8 << 20

// Log is safe for concurrent use.
type Log struct {
	path  string
	file  currentFile
	spool *spool.Writer
}

// Open creates the file, or adds to it. warn is called when lines begin to be lost.
func Open(path string, warn func(cause error)) (*Log, error) {
	l := &Log{path: path}
	if err := l.Reopen(); err != nil {
		return nil, err
	}
	wasLosing := false
	l.spool = spool.New(&l.file, waitingBytes, func(lost int, cause error) {
		if lost > 0 && !wasLosing {
			warn(cause)
		}
		wasLosing = lost > 0
	})
	return l, nil
}

// Append takes one line, with its end.
func (l *Log) Append(line []byte) { _, _ = l.spool.Write(line) }

// Lost counts the lines that did not reach the file whole.
func (l *Log) Lost() int64 { return l.spool.Lost() }

// Reopen moves on to the file that is now at the log's path. With an error, the old one stays.
func (l *Log) Reopen() error {
	file, err := osfile.OpenFile(l.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, osfile.Private)
	if err != nil {
		return err
	}
	if err := restrict(file); err != nil {
		return errors.Join(err, file.Close())
	}
	old := l.file.Swap(file)
	if old != nil {
		_ = old.Close() // Each write has already reported its own error.
	}
	return nil
}

// restrict is for a file that was there before, as one that logrotate made is.
func restrict(file *os.File) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if err := osfile.MakePrivate(file, info); err != nil {
		return fmt.Errorf("%w; it will hold users' text, so name a file that this user owns", err)
	}
	return nil
}

// Close writes the lines that are waiting, unless the disk is stuck.
func (l *Log) Close() (flushed bool) {
	flushed = l.spool.Close()
	_ = l.file.Load().Close()
	return flushed
}

// currentFile is written by one goroutine, while another may swap it.
type currentFile struct {
	atomic.Pointer[os.File]
	// complete is the file, if any, that is known to end with a whole line.
	complete *os.File
}

func (c *currentFile) Write(lines []byte) (int, error) {
	for {
		file := c.Load()
		written, err := c.appendTo(file, lines)
		swapped := written == 0 && errors.Is(err, os.ErrClosed) && c.Load() != file
		if !swapped {
			return written, err
		}
	}
}

func (c *currentFile) appendTo(file *os.File, lines []byte) (int, error) {
	if c.complete != file {
		if err := endCutLine(file); err != nil {
			return 0, err
		}
	}
	written, err := file.Write(lines)
	c.complete = file
	if err != nil {
		c.complete = nil
	}
	return written, err
}

// endCutLine keeps what a kill or a full disk left of one line from spoiling the next.
func endCutLine(file *os.File) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return err
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	if err != nil || last[0] == '\n' {
		return err
	}
	_, err = file.WriteString("\n")
	return err
}
