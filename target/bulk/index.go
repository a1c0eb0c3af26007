package bulk

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"

	"gavel/internal/tempfile"
)

// What the index holds in place of an offset. No entry starts at 0, where the journal's head is.
const (
	unaskedRow = 0
	failedRow  = -1
)

// rowIndex says where each row's entry is in the journal. It is on disk, so that memory stays flat.
type rowIndex struct{ file *os.File }

func newRowIndex(journalPath string) (*rowIndex, error) {
	dir := os.TempDir()
	if journalPath != "" {
		dir = filepath.Dir(journalPath)
	}
	file, err := tempfile.Unlinked(dir)
	return &rowIndex{file}, err
}

func (x *rowIndex) set(row int, offset int64) error {
	_, err := x.file.WriteAt(binary.LittleEndian.AppendUint64(nil, uint64(offset)), int64(row)*8)
	return err
}

func (x *rowIndex) get(row int) (int64, error) {
	var stored [8]byte
	_, err := x.file.ReadAt(stored[:], int64(row)*8)
	if errors.Is(err, io.EOF) {
		return unaskedRow, nil
	}
	return int64(binary.LittleEndian.Uint64(stored[:])), err
}

func (x *rowIndex) close() { _ = x.file.Close() }
