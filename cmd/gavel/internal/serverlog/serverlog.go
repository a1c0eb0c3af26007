// Package serverlog writes a server's log without ever holding the server up.
package serverlog

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"
)

// Flags say how the server logs.
type Flags struct {
	json  bool
	level slog.Level
}

// Register declares the flags.
func (f *Flags) Register(flags *pflag.FlagSet) {
	flags.Func("log-format", "`FORMAT` of the log: text (default) or json", func(text string) error {
		if text != "text" && text != "json" {
			return errors.New("use text or json")
		}
		f.json = text == "json"
		return nil
	})
	flags.Func("log-level", "least `LEVEL` to log: debug (adds probes), info (default; every call), warn or error", func(text string) error {
		if f.level.UnmarshalText([]byte(text)) != nil {
			return errors.New("use debug, info, warn or error")
		}
		return nil
	})
}

// Log is the server's two ways to standard error.
type Log struct {
	Logger *slog.Logger
	// Notes takes the lines and progress bars of starting up.
	Notes io.Writer
	Close func()
}

// Open starts the log.
func (f *Flags) Open(stderr io.Writer) Log {
	newLogger := func(w io.Writer, level slog.Level) *slog.Logger {
		if f.json {
			return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level}))
		}
		return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
	}
	if !isFile(stderr) {
		stderr = &lockedWriter{out: stderr}
	}
	direct := newLogger(stderr, slog.LevelInfo)
	spool := newSpool(stderr, func(lines int) { direct.Warn("the log was read too slowly, and lines were lost", "lines", lines) })
	log := Log{Logger: newLogger(spool, f.level), Notes: stderr, Close: spool.close}
	if f.json {
		log.Notes = noteWriter{direct}
	}
	return log
}

// isFile picks out the writers that lock for themselves, and that a progress
// bar must see unwrapped to know a terminal.
func isFile(w io.Writer) bool {
	_, is := w.(interface{ Fd() uintptr })
	return is
}

type lockedWriter struct {
	mutex sync.Mutex
	out   io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.out.Write(p)
}

// noteWriter makes a record of each line that it is given.
type noteWriter struct{ logger *slog.Logger }

func (w noteWriter) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		w.logger.Info(strings.TrimSpace(line))
	}
	return len(p), nil
}

const (
	spoolBytes = 1 << 20
	// spoolPatience is how long an exit waits for a reader that has stopped.
	spoolPatience = 2 * time.Second
)

// spool writes lines in the background, so that a full pipe or a paused
// terminal cannot stop the server. What does not fit is dropped, and counted.
type spool struct {
	mutex   sync.Mutex
	pending bytes.Buffer
	dropped int

	wake       chan struct{}
	stop, done chan struct{}
}

func newSpool(out io.Writer, reportDropped func(lines int)) *spool {
	s := &spool{wake: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(s.done)
		for stopping := false; !stopping; {
			select {
			case <-s.wake:
			case <-s.stop:
				stopping = true
			}
			lines, dropped := s.take()
			if len(lines) > 0 {
				_, _ = out.Write(lines) // There is nowhere left to report a failure.
			}
			if dropped > 0 {
				reportDropped(dropped)
			}
		}
	}()
	return s
}

func (s *spool) take() (lines []byte, dropped int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	lines, dropped = s.pending.Bytes(), s.dropped
	s.pending, s.dropped = bytes.Buffer{}, 0
	return lines, dropped
}

func (s *spool) Write(line []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.pending.Len() < spoolBytes {
		s.pending.Write(line)
	} else {
		s.dropped++
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return len(line), nil
}

func (s *spool) close() {
	close(s.stop)
	select {
	case <-s.done:
	case <-time.After(spoolPatience):
	}
}
