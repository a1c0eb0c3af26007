package kernel

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

func allocate(size int) (memory []byte, release func(), err error) {
	const usable = windows.MEM_RESERVE | windows.MEM_COMMIT
	address, err := windows.VirtualAlloc(0, uintptr(size), usable, windows.PAGE_READWRITE)
	if err != nil {
		return nil, nil, fmt.Errorf("out of memory for the weights: %w", err)
	}
	memory = unsafe.Slice((*byte)(unsafe.Add(nil, address)), size)
	return memory, func() { _ = windows.VirtualFree(address, 0, windows.MEM_RELEASE) }, nil
}
