//go:build unix

package kernel

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func allocate(size int) (memory []byte, release func(), err error) {
	memory, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, fmt.Errorf("out of memory for the weights: %w", err)
	}
	adviseHugePages(memory)
	return memory, func() { _ = unix.Munmap(memory) }, nil
}
