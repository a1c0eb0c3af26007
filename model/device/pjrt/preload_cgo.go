//go:build cgo && unix

package pjrt

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
*/
import "C"

import "unsafe"

// preload keeps a library loaded for the life of the process. A failure is left
// for the plugin to report, since most graphs need none of these libraries.
func preload(path string) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	C.dlopen(name, C.RTLD_LAZY|C.RTLD_LOCAL)
}
