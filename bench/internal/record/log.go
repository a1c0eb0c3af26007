package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"gavel/internal/osfile"
)

// Log is a result file that one process holds open for appending.
type Log struct {
	// Earlier is the run that the file already holds, or nil.
	Earlier *Run

	mu   sync.Mutex
	file *os.File
	// keep is the length of the earlier content up to any torn line. The file is
	// mended at the first append, so that a refused resumption changes nothing.
	keep            int64
	lacksNewline    bool
	created, mended bool
}

// Open creates the file, or reads what it holds.
func Open(path string) (_ *Log, err error) {
	info, missing := os.Stat(path)
	if missing == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file; give --out a file's name", path)
	}
	file, err := osfile.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, fmt.Errorf("cannot write the results: %w; choose another --out", err)
	}
	l := &Log{file: file}
	defer func() {
		if err != nil {
			l.Close()
		}
	}()
	locked, err := osfile.TryLock(file)
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w; choose another --out", path, err)
	}
	if !locked {
		return nil, fmt.Errorf("another run is writing %s; wait for it, or choose another --out", path)
	}
	l.created = missing != nil
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	content, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	if len(content.Runs) > 1 {
		return nil, fmt.Errorf("%s holds several runs and cannot be resumed; choose another --out", path)
	}
	if len(content.Runs) == 1 {
		l.Earlier = content.Runs[0]
	}
	data = data[:len(data)-content.Torn]
	l.keep = int64(len(data))
	l.lacksNewline = len(data) > 0 && !bytes.HasSuffix(data, []byte("\n"))
	return l, nil
}

// Append writes Headers and Attempts with one system call. It is safe for concurrent use.
func (l *Log) Append(entries ...any) error {
	var lines bytes.Buffer
	for _, entry := range entries {
		if err := json.NewEncoder(&lines).Encode(entry); err != nil {
			return err
		}
	}
	text := lines.Bytes()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.mended {
		if err := l.file.Truncate(l.keep); err != nil {
			return err
		}
		// Windows cannot truncate a file that is opened with O_APPEND.
		if _, err := l.file.Seek(l.keep, io.SeekStart); err != nil {
			return err
		}
		if l.lacksNewline {
			text = append([]byte("\n"), text...)
		}
		l.mended = true
	}
	if _, err := l.file.Write(text); err != nil {
		return fmt.Errorf("cannot write the results: %w", err)
	}
	return nil
}

// Close removes a new file to which nothing was appended.
func (l *Log) Close() error {
	var err error
	if l.created && !l.mended {
		err = os.Remove(l.file.Name())
	}
	return errors.Join(err, l.file.Close())
}
