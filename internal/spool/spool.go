// Package spool writes lines in the background, so that a slow disk, a full pipe
// or a paused terminal cannot hold up whoever has a line to write.
package spool

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long Close waits for a destination that has stopped.
const patience = 2 * time.Second

var errTooSlow = errors.New("the lines came faster than they were taken")

// Writer takes one whole line in each Write, and drops the lines that do not fit.
// It is safe for concurrent use.
type Writer struct {
	out    io.Writer
	limit  int
	report func(lines int, cause error)
	lost   atomic.Int64

	mutex   sync.Mutex
	pending []byte

	wake, stop, done chan struct{}
}

// New lets about limit bytes wait for out. After each write to out it calls report, in the
// background, with the number of lines that were lost since the last call.
func New(out io.Writer, limit int, report func(lines int, cause error)) *Writer {
	w := &Writer{
		out: out, limit: limit, report: report,
		wake: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{}),
	}
	go w.run()
	return w
}

// Write never waits, and never fails.
func (w *Writer) Write(line []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(w.pending) < w.limit {
		w.pending = append(w.pending, line...)
	} else {
		w.lost.Add(1)
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return len(line), nil
}

// Lost counts the lines that were dropped, or that the destination did not take whole.
func (w *Writer) Lost() int64 { return w.lost.Load() }

// Close reports whether the lines that were waiting could be handed over in time.
func (w *Writer) Close() (flushed bool) {
	close(w.stop)
	select {
	case <-w.done:
		return true
	case <-time.After(patience):
		return false
	}
}

func (w *Writer) run() {
	defer close(w.done)
	var reported int64
	for stopping := false; !stopping; {
		select {
		case <-w.wake:
		case <-w.stop:
			stopping = true
		}
		lines := w.take()
		if len(lines) == 0 {
			continue
		}
		written, err := w.out.Write(lines)
		lost := w.lost.Add(int64(bytes.Count(lines[written:], []byte("\n"))))
		w.report(int(lost-reported), cmp.Or(err, errTooSlow))
		reported = lost
	}
}

func (w *Writer) take() []byte {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	lines := w.pending
	w.pending = nil
	return lines
}
