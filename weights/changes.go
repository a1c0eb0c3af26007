package weights

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"gavel/internal/osfile"
)

// ErrChanged says that a file was written to while its tensors were in use.
var ErrChanged = errors.New("its weights were rewritten on disk while in use")

// version tells one content of an open file from the next. Renaming or deleting
// the file, or putting another in its place, leaves the content as it is.
type version struct {
	osfile.Stamp
	sample []byte
}

// sampleOf reads a few bytes from all over a file. What it cannot read stays zero.
func sampleOf(file *os.File, size int64) []byte {
	const places, each = 64, 64
	sample := make([]byte, places*each)
	for i := range int64(places) {
		_, _ = file.ReadAt(sample[i*each:][:each], size/places*i)
	}
	return sample
}

// check is sound after a read, because a write sets the file's time before its bytes.
func (m *mapping) check() error {
	now, err := osfile.StampOf(m.file)
	was := m.version
	same := err == nil && now.Size == was.Size && now.Modified == was.Modified
	// A writer may have put the time back; more often this was a rename or a chmod.
	if same && now.Changed != was.Changed {
		same = bytes.Equal(sampleOf(m.file, was.Size), was.sample)
	}
	if !same {
		m.spoilt.Store(true)
	}
	if m.spoilt.Load() {
		return fmt.Errorf("%s: %w, or can no longer be read; load the model again, "+
			"and save new weights under another name before you rename them into place", m.file.Name(), ErrChanged)
	}
	return nil
}

// guard calls read, and survives the fault from a page that the file has lost.
// What read wrote is then of no use, which check reports.
func (m *mapping) guard(read func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			m.spoilt.Store(true)
		default:
			panic(cause)
		}
	}()
	read()
}

// Check returns an [ErrChanged] unless all that has been read from the tensors so
// far is what the files held when they were opened.
func (s *Set) Check() error {
	for _, file := range s.files {
		if err := file.check(); err != nil {
			return err
		}
	}
	return nil
}
