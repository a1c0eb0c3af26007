//go:build cgo

package machine

/*
#include <stdlib.h>
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
static size_t allocated(void) { struct mallinfo2 m = mallinfo2(); return m.uordblks + m.hblkhd; }
#else
static void trim(void) {}
static size_t allocated(void) { return 0; }
#endif
*/
import "C"

func trimC() { C.trim() }

func allocatedInC() int64 { return int64(C.allocated()) }
