package weights

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"gavel/internal/osfile"
)

// mapping is a file mapped read-only.
type mapping struct {
	// The lock keeps release from advising on addresses that close has given back: there the
	// advice could zero someone else's memory.
	lock sync.RWMutex
	data []byte

	file    *os.File
	version version
	// spoilt stays set once the file is known to have changed.
	spoilt atomic.Bool
}

func mapFile(path string) (*mapping, error) {
	file, _, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	m := &mapping{file: file}
	m.version.Stamp, err = osfile.StampOf(file)
	if err == nil && m.version.Size > 0 {
		m.version.sample = sampleOf(file, m.version.Size)
		m.data, err = osfile.Map(file, int(m.version.Size))
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("cannot map %s into memory: %w", path, err)
	}
	return m, nil
}

// release drops the pages under part, if part lies in the mapping.
func (m *mapping) release(part []byte) {
	m.lock.RLock()
	defer m.lock.RUnlock()
	if len(part) == 0 || len(m.data) == 0 {
		return
	}
	start := int(uintptr(unsafe.Pointer(&part[0])) - uintptr(unsafe.Pointer(&m.data[0])))
	if start < 0 || start > len(m.data)-len(part) {
		return
	}
	osfile.Evict(m.data[start-start%os.Getpagesize() : start+len(part)])
}

func (m *mapping) close() error {
	m.lock.Lock()
	defer m.lock.Unlock()
	data := m.data
	m.data = nil
	if data == nil {
		return m.file.Close()
	}
	return errors.Join(osfile.Unmap(data), m.file.Close())
}
