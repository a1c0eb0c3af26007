package bulk

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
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
	file, err := createNameless(dir)
	return &rowIndex{file}, err
}

// createNameless returns a temporary file of which not even a kill leaves anything.
func createNameless(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, ".gavel-answers-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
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
