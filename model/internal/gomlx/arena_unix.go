//go:build unix

package gomlx

import (
	"reflect"
	"unsafe"

	"github.com/gomlx/compute"
	"golang.org/x/sys/unix"
)

// emptyArena gives back the pages of the Go backend's packed weights, just before
// it is finalized. compute v0.1.44 means to unmap them then, but hands
// syscall.Munmap a slice that it did not get from Mmap, which fails unnoticed.
// On a backend without these fields it does nothing.
func emptyArena(backend compute.Backend) {
	chunks := field(field(reflect.ValueOf(backend), "constantArena"), "chunks")
	if chunks.Kind() != reflect.Slice {
		return
	}
	for i := range chunks.Len() {
		raw := field(chunks.Index(i), "raw")
		if raw.IsValid() && raw.Type() == reflect.TypeFor[[]byte]() && raw.Len() > 0 {
			_ = unix.Madvise(unsafe.Slice((*byte)(raw.UnsafePointer()), raw.Len()), unix.MADV_DONTNEED)
		}
	}
}

func field(value reflect.Value, name string) reflect.Value {
	value = reflect.Indirect(value)
	if value.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	return value.FieldByName(name)
}
