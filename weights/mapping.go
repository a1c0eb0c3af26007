package weights

import (
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mapping is a file mapped read-only.
type mapping struct {
	// The lock keeps release from advising on addresses that close has given back: there the
	// advice could zero someone else's memory.
	lock sync.RWMutex
	data []byte
}

func mapFile(path string) (*mapping, error) {
	file, size, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size == 0 {
		return &mapping{}, nil
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("cannot map %s into memory: %w", path, err)
	}
	return &mapping{data: data}, nil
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
	// Only advice: if it fails, the pages stay until the system needs them.
	_ = unix.Madvise(m.data[start-start%os.Getpagesize():start+len(part)], unix.MADV_DONTNEED)
}

func (m *mapping) close() error {
	m.lock.Lock()
	defer m.lock.Unlock()
	data := m.data
	m.data = nil
	if data == nil {
		return nil
	}
	return unix.Munmap(data)
}
