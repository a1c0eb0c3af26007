// Package serverlog writes a server's log without ever holding the server up.
package serverlog

import (
	"errors"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/pflag"

	"gavel/internal/spool"
)

// waitingBytes is how far the log's reader may fall behind before lines are dropped.
const waitingBytes = 1 << 20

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
	const levelUsage = "least `LEVEL` to log: debug (adds probes), info (default; every call), warn or error"
	flags.Func("log-level", levelUsage, func(text string) error {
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

// Open starts the log. Like a file, stderr must be safe for concurrent use.
func (f *Flags) Open(stderr io.Writer) Log {
	newLogger := func(w io.Writer, level slog.Level) *slog.Logger {
		if f.json {
			return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level}))
		}
		return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
	}
	direct := newLogger(stderr, slog.LevelInfo)
	lines := spool.New(stderr, waitingBytes, func(lost int, _ error) {
		if lost > 0 {
			direct.Warn("the log was read too slowly, and lines were lost", "lines", lost)
		}
	})
	log := Log{Logger: newLogger(lines, f.level), Notes: stderr, Close: func() { lines.Close() }}
	if f.json {
		log.Notes = noteWriter{direct}
	}
	return log
}

// noteWriter makes a record of each line that it is given.
type noteWriter struct{ logger *slog.Logger }

func (w noteWriter) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		w.logger.Info(strings.TrimSpace(line))
	}
	return len(p), nil
}
