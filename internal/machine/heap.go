package machine

import (
	"runtime"
	"runtime/debug"
)

// ReturnFreeMemory gives the system what Go and C's allocator have freed. XLA's
// compiler leaves hundreds of megabytes with the latter.
func ReturnFreeMemory() {
	debug.FreeOSMemory()
	trimC()
}

// Allocated is the bytes in use in Go's heap and, with glibc, in C's. Unlike
// Resident, it leaves out the freed pages that glibc keeps for each thread.
func Allocated() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc) + allocatedInC()
}
