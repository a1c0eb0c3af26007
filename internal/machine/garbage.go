package machine

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// LimitGarbage keeps Go's memory within slack bytes and a sixteenth of what is in use,
// where by default it could double. The limit follows what is in use, since a fixed
// one would have the collector run without a break once that came near it.
// It does nothing if GOGC or GOMEMLIMIT is set.
func LimitGarbage(slack int64) (stop func()) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return func() {}
	}
	var mutex sync.Mutex
	var stopped bool
	var adjust func(struct{})
	adjust = func(struct{}) {
		mutex.Lock()
		defer mutex.Unlock()
		if !stopped {
			used := usedByGo()
			debug.SetMemoryLimit(used + used/16 + slack)
			runtime.AddCleanup(new([64]byte), adjust, struct{}{}) // after the next collection
		}
	}
	runtime.GC()
	adjust(struct{}{})
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		stopped = true
		debug.SetMemoryLimit(math.MaxInt64)
	}
}

// usedByGo is the live heap, the stacks and the runtime's own memory.
func usedByGo() int64 {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return bytes(0) + bytes(1) - bytes(2) - bytes(3) - bytes(4)
}
